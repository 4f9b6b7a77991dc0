"""Small worlds to practise in. All that stands in one is made of discs, and the way leads from west to east."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely
from scipy.ndimage import binary_erosion, gaussian_filter

from courier.autonomy.control.fields import travel_costs
from courier.core.geometry import Array, Pose, resample
from courier.core.kernels import kernel
from courier.world.formats.barn import BarnWorld

Rng = np.random.Generator

HALF_M, CELL_M, CELLS = 7.0, 0.1, 140
MOST_DISCS, STARTS = 640, 16
WALL_RADIUS_M, WALL_SPACING_M = 0.12, 0.14
POST_RADIUS_M = 0.075
COMFORT_M, SPARE_M = 0.7, 0.04  # beside the body: the room that the way prefers, and the least that it takes
BLOCKED = 200.0
_CENTRES = np.stack(np.meshgrid(*2 * [(np.arange(CELLS) + 0.5) * CELL_M - HALF_M]), axis=-1)

COURSE = np.dtype(
    [
        ("robot", int),
        ("difficulty", float),
        ("crowding", float),
        ("flow", float),  # how strongly people keep to the east–west line
        ("goal", float, 2),
        ("starts", float, (STARTS, 2)),
        ("count", int),
        ("discs", np.float32, (3, MOST_DISCS)),  # rows of x, y and radius
        ("guide", np.float32, (CELLS, CELLS)),  # the cost to the goal that the path runs down, as a planner's would
        ("to_go", np.float32, (CELLS, CELLS)),  # the distance to the goal, by which progress is rewarded
    ],
    align=True,
)


class Layout(NamedTuple):
    discs: Array
    goal: Array
    crowding: float = 0.0
    flow: float = 0.0
    lawn: Array | None = None  # for each cell
    starts_west_of: float = -1.0
    half_width_m: float = HALF_M


def make_courses(robots: Array, count: int, rng: Rng, barn: Sequence[BarnWorld] = ()) -> Array:
    """`count` generated courses and each BARN world with its mirror image, from the easiest to the hardest."""
    courses, made = np.zeros(count + 2 * len(barn), COURSE), 0
    while made < count:
        robot, difficulty = int(rng.integers(len(robots))), made / count
        kind = _KINDS[rng.choice(len(_KINDS), p=_ODDS)]
        courses["difficulty"][made] = difficulty
        made += _lay_out(courses[made], kind(rng, difficulty, 2 * robots[robot]["half_width"]), robots, robot, rng)
    for world, side in ((world, side) for world in barn for side in (1, -1)):
        courses["difficulty"][made] = rng.uniform(0.4, 1.0)
        made += _lay_out(courses[made], _from_barn(world, side), robots, int(robots["half_width"].argmin()), rng)
    return courses[np.argsort(courses["difficulty"][:made])]


def _lay_out(course: Any, layout: Layout, robots: Array, index: int, rng: Rng) -> bool:
    """Fill in the course, unless the robot has no way through it."""
    robot, discs = robots[index], layout.discs[:MOST_DISCS]
    room_m, turning_m = _room_m(discs), math.hypot(robot["half_length"], robot["half_width"])
    passing_m = robot["half_width"] + robot["margin"] + SPARE_M if robot["reverse"] else turning_m
    ground = np.ones((CELLS, CELLS)) if layout.lawn is None else 1.0 + layout.lawn
    discomfort = 3 * (1 - (room_m - robot["half_width"]) / COMFORT_M).clip(0, 1) ** 2
    guide = np.where(room_m < passing_m, BLOCKED * (1 + 10 * (passing_m - room_m)), ground**2 + discomfort)
    plain = np.where(room_m < robot["half_width"] / 2, BLOCKED, ground)
    end = (layout.goal + HALF_M) / CELL_M
    course["guide"], course["to_go"] = (travel_costs(slowness * CELL_M, *end) for slowness in (guide, plain))
    is_start = (room_m > turning_m + 0.1) & (course["guide"] < 2.6 * course["to_go"]) & (course["to_go"] < 18)
    is_start &= (np.abs(_CENTRES[..., 1]) < layout.half_width_m - 0.3) & (_CENTRES[..., 0] < layout.starts_west_of)
    is_start &= np.abs(_CENTRES).max(axis=-1) < HALF_M - 1
    if not is_start.any() or room_m[int(end[1]), int(end[0])] < turning_m + 0.1:
        return False
    course["robot"], course["count"], course["discs"][:, : len(discs)] = index, len(discs), discs.T
    course["goal"], course["starts"] = layout.goal, rng.choice(_CENTRES[is_start], STARTS)
    course["crowding"], course["flow"] = layout.crowding, layout.flow
    return True


@kernel
def _room_m(discs: Array) -> Array:
    """From each cell to the nearest disc, where that is near enough to matter."""
    room_m = np.full((CELLS, CELLS), 1.2)
    for x, y, radius in discs:
        span = int((radius + 1.2) / CELL_M)
        column, row = int((x + HALF_M) / CELL_M), int((y + HALF_M) / CELL_M)
        for i in range(max(row - span, 0), min(row + span + 1, CELLS)):
            for j in range(max(column - span, 0), min(column + span + 1, CELLS)):
                dx, dy = (j + 0.5) * CELL_M - HALF_M - x, (i + 0.5) * CELL_M - HALF_M - y
                room_m[i, j] = min(room_m[i, j], math.sqrt(dx * dx + dy * dy) - radius)
    return room_m


def _square(rng: Rng, difficulty: float, width_m: float) -> Layout:
    """Open ground or a wide street, with a little clutter and up to a throng."""
    half_m = rng.choice((rng.uniform(1.3, 3.0), 3.4, HALF_M), p=(0.2, 0.35, 0.45))
    sides = [_wall([(-HALF_M, y), (HALF_M, y)]) for y in (half_m, -half_m)] if half_m < HALF_M else []
    goal = np.array((rng.uniform(3.5, 5.5), rng.uniform(-0.4, 0.4) * min(half_m, 3)))
    clutter = _clutter(rng, rng.integers(7) * (rng.random() < 0.5), min(half_m, 3))
    return Layout(
        np.vstack((*sides, clutter)), goal, min(1.0, half_m / 3.4) ** 2, float(half_m < 3), half_width_m=min(half_m, 3)
    )


def _footpath(rng: Rng, difficulty: float, width_m: float) -> Layout:
    """Bends across a lawn that the lidar cannot see, to a goal before a wall."""
    corners = np.column_stack(((-6, rng.uniform(-3, -1), rng.uniform(0, 2), 4.5), rng.uniform(-3, 3, 4)))
    lawn = ~shapely.contains_xy(shapely.LineString(corners).buffer(rng.uniform(0.5, 1.2)), *_CENTRES.T).T
    behind = Pose.at(corners[-1], rng.uniform(-1.2, 1.2)).apply(np.array(((1.0, -1.0), (1.0, 1.0))) * (1, rng.random()))
    return Layout(
        np.vstack((_clutter(rng, rng.integers(12), 3), _wall(behind))), corners[-1], 0.5, lawn=lawn, starts_west_of=-2
    )


def _doors(rng: Rng, difficulty: float, width_m: float) -> Layout:
    """Two or three walls across a hall, each with one door."""
    walls, half_m = [], rng.uniform(1.2, 3.0)
    for x in np.linspace(-2.5, 2.5, rng.integers(2, 4)) + rng.uniform(-0.3, 0.3):
        half_door = WALL_RADIUS_M + (width_m + 0.2 + rng.uniform(0, 1.4 - 1.1 * difficulty)) / 2
        y = rng.uniform(-1, 1) * max(0.0, half_m - half_door - 0.2)
        walls += [_wall([(x, side * half_m), (x, y + side * half_door)]) for side in (1, -1)]
    walls += [_wall([(-HALF_M, y), (HALF_M, y)]) for y in (half_m, -half_m)]
    return Layout(
        np.vstack(walls), np.array((4.8, rng.uniform(-0.4, 0.4) * half_m)), starts_west_of=-3, half_width_m=half_m
    )


def _corridor(rng: Rng, difficulty: float, width_m: float) -> Layout:
    """Round two right angles."""
    x, y = rng.uniform(-2, 2), rng.uniform(-2.5, 2.5)
    half_m = WALL_RADIUS_M + (width_m + 0.6 + rng.uniform(0, 1.6 - difficulty)) / 2
    floor = shapely.LineString([(-5.5, -y), (x, -y), (x, y), (5, y)]).buffer(
        half_m, cap_style="square", join_style="mitre"
    )
    return Layout(np.vstack((_wall(floor.exterior.coords), _clutter(rng, rng.integers(5), 2.5))), np.array((4.6, y)))


def _thicket(rng: Rng, difficulty: float, width_m: float) -> Layout:
    """Clumps of posts between two walls."""
    size = width_m / 0.43
    noise = gaussian_filter(rng.standard_normal((44, 32)), rng.uniform(0.5, 1.6) * size)
    filled = noise > np.quantile(noise, 1 - (0.03 + 0.2 * difficulty * rng.uniform(0.4, 1)) / size**2)
    posts = (np.argwhere(filled & ~binary_erosion(filled)) - (21.5, 15.5)) * 2 * POST_RADIUS_M
    walls = [_wall([(-HALF_M, y), (HALF_M, y)]) for y in (2.5, -2.5)]
    discs = np.vstack((*walls, np.column_stack((posts, np.full(len(posts), POST_RADIUS_M)))))
    return Layout(discs, np.array((4.8, rng.uniform(-1, 1))), starts_west_of=-3.6, half_width_m=2.4)


def _from_barn(world: BarnWorld, side: int) -> Layout:
    dx, dy = world.goal - world.start.xy
    course = Pose.at((world.start.xy + world.goal) / 2, math.atan2(dy, dx)).inverse()
    discs = np.column_stack((course.apply(world.cylinders[:, :2]) * (1, side), world.cylinders[:, 2]))
    return Layout(discs, course.apply(world.goal).clip(-6, 6), starts_west_of=-3.6, half_width_m=2.1)


def _wall(corners: Any) -> Array:
    pieces = np.array(corners, float)
    centres = np.vstack([resample(pieces[i : i + 2], WALL_SPACING_M) for i in range(len(pieces) - 1)])
    return np.column_stack((centres, np.full(len(centres), WALL_RADIUS_M)))


def _clutter(rng: Rng, count: int | np.integer, half_width_m: float) -> Array:
    """Posts and bins, and now and then something long."""
    things = [np.empty((0, 3))]
    for _ in range(count):
        spot = Pose(rng.uniform(-4, 4), rng.uniform(-1, 1) * half_width_m, rng.uniform(0, math.pi))
        long = _wall(spot.apply(np.array(((-0.7, 0), (0.7, 0)))))
        things.append(long if rng.random() < 0.3 else np.array([(*spot.xy, rng.uniform(0.06, 0.45))]))
    return np.vstack(things)


_KINDS: tuple[Callable[[Rng, float, float], Layout], ...] = (_square, _footpath, _doors, _corridor, _thicket)
_ODDS = (0.52, 0.14, 0.08, 0.06, 0.2)
