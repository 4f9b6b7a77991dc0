"""Informed RRT* (Gammell, Srinivasa and Barfoot, 2014) for a rectangular differential drive.

An edge is a straight drive, and at each node the robot turns on the spot. So a node's heading is that of the edge
into it, and a node may change its parent only if it can still turn toward each of its children.
"""

import math
from typing import NamedTuple

import numpy as np

from courier.autonomy.planning.discs import Discs, can_drive, can_turn, sort_discs
from courier.autonomy.planning.terrain import Terrain, line_cost
from courier.core.geometry import Array, Pose
from courier.core.kernels import inlined, kernel
from courier.core.motion.footprint import swept_distances
from courier.core.profile import Profile

STEP_M = 1.5  # the furthest that the tree grows at once. An edge may be twice as long
NEIGHBOURS_PER_LOG = 1.1 * math.e * 1.5  # above Karaman and Frazzoli's bound for the plane, so it converges
REVERSE_COST = 3.0
GOAL_SHARE, ONWARD_SHARE, PATH_SHARE = 0.05, 0.15, 0.2  # of the samples. The rest are uniform
ONWARD_SPREAD_RAD, PATH_SPREAD_M = 0.1, 0.2
ESCAPE_M = 1.5

_LINKS = ("parent", "child", "sibling")  # a node names its first child, and each child the next
_NODE = np.dtype([(name, "f8") for name in ("x", "y", "yaw", "cost")] + [(name, "i8") for name in _LINKS])
_NONE = -1


class _Problem(NamedTuple):
    scene: Discs
    terrain: Terrain
    goal_x: float
    goal_y: float
    gears: int  # 1: forward only. 2: reverse too


class RrtStar:
    """One search, which `grow` continues. The result depends on the seed and the total iterations, nothing else."""

    def __init__(self, start: Pose, goal: Array, discs: Array, terrain: Terrain, profile: Profile, seed: int) -> None:
        """`discs` are the obstacles as (N, 3) x, y and radius. The body keeps the profile's margin from them."""
        scene = sort_discs(_with_margin(discs, start, profile), profile.body)
        self._problem = _Problem(scene, terrain, float(goal[0]), float(goal[1]), 2 if profile.limits.reverse_mps else 1)
        self._random = np.random.default_rng(seed)
        self._nodes = np.array([(*start, 0.0, _NONE, _NONE, _NONE)], _NODE)
        self._size, self._goal = 1, 0 if math.dist(start.xy, goal) < 1e-6 else _NONE

    def grow(self, iterations: int) -> None:
        self._extend(np.full((iterations, 2), np.nan))

    def suggest(self, points: Array) -> None:
        """Take these points as the next samples: a route or an earlier plan gives a first solution at once."""
        self._extend(np.ascontiguousarray(points, float))

    def _extend(self, samples: Array) -> None:
        if self._size + len(samples) > len(self._nodes):
            self._nodes = np.concatenate((self._nodes, np.zeros(self._size + len(samples), _NODE)))
        self._size, self._goal = _extend(self._nodes, self._size, self._goal, self._problem, samples, self._random)

    @property
    def cost(self) -> float:
        """Of the best path so far, or infinity. It never rises."""
        return math.inf if self._goal == _NONE else float(self._nodes[self._goal]["cost"])

    def path(self) -> Array | None:
        """The best path so far as (N, 3) poses. From each, the robot turns to the next one's yaw and drives to it."""
        if self._goal == _NONE:
            return None
        chain = [self._goal]
        while chain[-1]:
            chain.append(self._nodes[chain[-1]]["parent"])
        return np.column_stack([self._nodes[name][chain[::-1]] for name in ("x", "y", "yaw")])


def _with_margin(discs: Array, start: Pose, profile: Profile) -> Array:
    """Near a tight start the margin is at most half of the gap that there is: turning away swings the tail in."""
    margin_m = profile.envelope.margin_m
    gaps = swept_distances(np.array([start], float), discs, profile.body.hull) - discs[:, 2]
    gap_m = gaps.min(initial=np.inf)
    margins = np.where(gaps < ESCAPE_M, min(margin_m, gap_m / 2, gap_m - 0.005), margin_m)
    return np.column_stack((discs[:, :2], discs[:, 2] + margins))


@kernel
def _extend(
    nodes: Array, size: int, goal: int, problem: _Problem, samples: Array, random: np.random.Generator
) -> tuple[int, int]:
    """Add at most one node for each sample, drawing those that are NaN. Returns the size and the goal's node."""
    for i in range(len(samples)):
        x, y = samples[i, 0], samples[i, 1]
        if math.isnan(x):
            x, y = _sample(nodes, size, goal, problem, random)
        near = _nearest(nodes, size, x, y)
        closest = nodes[near[0]]
        distance = math.hypot(x - closest.x, y - closest.y)
        if distance > STEP_M:
            x, y = closest.x + (x - closest.x) * STEP_M / distance, closest.y + (y - closest.y) * STEP_M / distance
            near = _nearest(nodes, size, x, y)
        at_goal = math.hypot(x - problem.goal_x, y - problem.goal_y) < 1e-6
        if distance < 1e-6 or (at_goal and goal != _NONE):
            continue
        nodes[size].x, nodes[size].y, nodes[size].cost = x, y, np.inf
        nodes[size].parent = nodes[size].child = nodes[size].sibling = _NONE
        for other in near[np.argsort(_costs_through(nodes, near, x, y))]:
            _adopt_if_cheaper(nodes, other, size, problem)
        if nodes[size].parent != _NONE:
            for other in near:
                _adopt_if_cheaper(nodes, size, other, problem)
            goal, size = size if at_goal else goal, size + 1
    return size, goal


@kernel
def _sample(nodes: Array, size: int, goal: int, problem: _Problem, random: np.random.Generator) -> tuple[float, float]:
    choice = random.random()
    if goal == _NONE and choice < GOAL_SHARE:
        return problem.goal_x, problem.goal_y
    if choice > 1 - ONWARD_SHARE:  # where there is no room to turn, a uniform sample is hardly ever in line
        node = nodes[int(size * random.random())]
        yaw = node.yaw + ONWARD_SPREAD_RAD * random.random() * random.standard_normal()
        distance = STEP_M * random.uniform(1 - problem.gears, 1)
        return node.x + distance * math.cos(yaw), node.y + distance * math.sin(yaw)
    if goal == _NONE:
        west, south, east, north = problem.terrain.bounds
        return random.uniform(west, east), random.uniform(south, north)
    if choice < PATH_SHARE:
        cost, node = random.random() * nodes[goal].cost, nodes[goal]
        while node.cost > cost:
            node = nodes[node.parent]
        return random.normal(node.x, PATH_SPREAD_M), random.normal(node.y, PATH_SPREAD_M)
    return _sample_informed(nodes[0].x, nodes[0].y, nodes[goal].cost / problem.terrain.cheapest, problem, random)


@kernel
def _sample_informed(
    start_x: float, start_y: float, longest_m: float, problem: _Problem, random: np.random.Generator
) -> tuple[float, float]:
    """A point of the ellipse that holds every path shorter than `longest_m`."""
    start, goal = complex(start_x, start_y), complex(problem.goal_x, problem.goal_y)
    axis = np.exp(1j * np.angle(goal - start))
    minor_m = math.sqrt(max(longest_m**2 - abs(goal - start) ** 2, 0.0))
    west, south, east, north = problem.terrain.bounds
    for _ in range(20):
        unit = math.sqrt(random.random()) * np.exp(1j * math.tau * random.random())
        point = (start + goal + axis * complex(longest_m * unit.real, minor_m * unit.imag)) / 2
        if west < point.real < east and south < point.imag < north:
            break
    return point.real, point.imag


@kernel
def _nearest(nodes: Array, size: int, x: float, y: float) -> Array:
    """The nodes to connect a point with, nearest first. At the usual few thousand, a scan costs less than an index."""
    count = min(size, int(NEIGHBOURS_PER_LOG * math.log(size + 1)))
    near, squares = np.zeros(count, np.int64), np.full(count, np.inf)
    for i in range(size):
        square, place = (nodes[i].x - x) ** 2 + (nodes[i].y - y) ** 2, count - 1
        if square < squares[place]:
            while place and square < squares[place - 1]:
                near[place], squares[place], place = near[place - 1], squares[place - 1], place - 1
            near[place], squares[place] = i, square
    return near


@kernel
def _costs_through(nodes: Array, parents: Array, x: float, y: float) -> Array:
    return np.array([nodes[i].cost + math.hypot(x - nodes[i].x, y - nodes[i].y) for i in parents])


@inlined
def _adopt_if_cheaper(nodes: Array, parent: int, child: int, problem: _Problem) -> None:
    source, node = nodes[parent], nodes[child]
    distance = math.sqrt((node.x - source.x) ** 2 + (node.y - source.y) ** 2)
    if distance < 2 * STEP_M and source.cost + distance * problem.terrain.cheapest < node.cost:
        _try_edge(nodes, parent, child, problem)


@kernel
def _try_edge(nodes: Array, parent: int, child: int, problem: _Problem) -> None:
    source, node, scene = nodes[parent], nodes[child], problem.scene
    forward_cost = line_cost(problem.terrain, source.x, source.y, node.x, node.y)
    for gear in range(problem.gears):
        cost = source.cost + forward_cost * (REVERSE_COST if gear else 1.0)
        if not cost < node.cost - 1e-9:
            return
        yaw = math.atan2(source.y - node.y, source.x - node.x) + (0.0 if gear else math.pi)
        if not can_drive(scene, source.x, source.y, node.x, node.y, yaw):
            return
        onward = node.child
        while onward != _NONE and can_turn(scene, node.x, node.y, yaw, nodes[onward].yaw):
            onward = nodes[onward].sibling
        if onward == _NONE and can_turn(scene, source.x, source.y, source.yaw, yaw):
            node.yaw = yaw
            _move_branch(nodes, child, parent, cost)
            return


@kernel
def _move_branch(nodes: Array, branch: int, parent: int, cost: float) -> None:
    """Hang a node under another parent, and pass what that saves on to everything below it."""
    node = nodes[branch]
    if node.parent != _NONE:
        elder = nodes[node.parent].child
        if elder == branch:
            nodes[node.parent].child = node.sibling
        else:
            while nodes[elder].sibling != branch:
                elder = nodes[elder].sibling
            nodes[elder].sibling = node.sibling
    node.parent, node.sibling, nodes[parent].child = parent, nodes[parent].child, branch
    saving, node.cost = node.cost - cost, cost
    waiting = [branch]
    while len(waiting):
        below = nodes[waiting.pop()].child
        while below != _NONE:
            nodes[below].cost = nodes[below].cost - saving
            waiting.append(below)
            below = nodes[below].sibling
