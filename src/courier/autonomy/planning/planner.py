"""The planning stage: a route over the roadmap, whose first stretch is refined against what the lidar sees."""

import itertools
from collections.abc import Iterator

import numpy as np
import shapely

from courier.autonomy.planning.astar import AStar
from courier.autonomy.planning.corridor import corridor, unfolded_m
from courier.autonomy.planning.costmap import CELL_M, Costmap
from courier.autonomy.planning.router import Router
from courier.autonomy.planning.rrt import RrtStar
from courier.autonomy.planning.slopes import are_mapped_ground, are_sure
from courier.autonomy.planning.smoothing import smoothed, subdivided
from courier.core.geometry import Array, Pose, arc_lengths, length, norms, points_along, resample
from courier.core.messages import Estimate, Goal, Health, Leg, Obstacles, People, Route, Site
from courier.core.profile import Profile
from courier.core.readings import Message
from courier.core.settings import PlanningSettings, Settings
from courier.world.model import Level, Place
from courier.world.routing import Ride, Ways
from courier.world.shapes import outline_edges

REPLAN_S = 0.5
WINDOW_BORDER_M = 1.5
LANE_OFFSET_M, LANE_WIDTH_M = 0.6, 0.3
HABIT_WIDTH_M = 1.5  # of the strip along the last plan that is preferred
GOAL_SLACK_M = 1.5  # if something stands on the goal, the robot waits within this of it
REROUTES = 3
REFINED_VIA = 4  # of the points to pass that are in the window
PATIENCE_S = 12.0  # on paths a detour is long, and what is in the way may well move on
ROAD_PATIENCE_S = 1.5  # turning back on a road takes longer than a passer-by does
DEGRADED_SIGMA_M = 1.0  # at least: a pose that the scan contradicts may still claim a small covariance
SURE_SIGMA_M, MOST_DOUBT_M = 0.35, 1.25  # a waiting spot allows for the first anyway
CROWD_AHEAD_S = np.array((1.0, 2.0, 3.0))
BARRIER_GAP_M, BARRIER_S = 0.3, 60.0  # from the body to the spot that is treated as blocked, and for how long
_NO_POINTS = np.empty((0, 2))


class Planner:
    def __init__(self, ways: Ways, profile: Profile, settings: PlanningSettings, seed: int = 0) -> None:
        self._ways, self._profile, self._settings = ways, profile, settings
        self._level, self._roadmap = 0, ways.roadmap(0)
        self._random = np.random.default_rng(seed)
        self._goal, self._obstacles = Goal(0.0), Obstacles(0.0, _NO_POINTS)
        self._estimate: Estimate | None = None
        self._crowd = np.empty((len(CROWD_AHEAD_S), 0, 2))  # where people will be, in the map frame
        self._planned_at, self._verge, self._standing = -np.inf, _NO_POINTS, _NO_POINTS
        self._lines: dict[tuple[object, ...], Array | None] = {}  # between points to pass, kept as each is passed
        self._start_afresh(self._goal)

    def _start_afresh(self, goal: Goal) -> None:
        self._planned_for = goal
        self._router: Router | None = None
        self._ride: Ride | None = None  # the lift by which it leaves this level
        self._beyond: list[Array] = []  # from the first point to pass to the next, and so on to the lift or the goal
        self._onward: tuple[Leg, ...] = ()  # and the legs after that
        self._previous: Array | None = None
        self._blocked_at = np.inf  # since when the way ahead has been shut
        self._corners = _NO_POINTS  # of the last path that RRT* found
        self._barriers: list[tuple[float, Array]] = []  # when the robot stalled, and the points put in its way

    def retune(self, settings: Settings) -> None:
        self._settings = settings.planning

    def observe(self, message: Message, now: float) -> None:
        match message:
            case Goal():
                if _question(message) != _question(self._goal):
                    self._planned_at = -np.inf
                self._goal = message
            case Estimate():
                self._estimate = message
            case Obstacles():
                self._obstacles = message
            case Site():
                self._take(self._ways.with_site(message))
            case People() if self._estimate:
                ahead = message.positions + CROWD_AHEAD_S[:, None, None] * message.velocities
                self._crowd = self._estimate.map_from_odom.apply(ahead)
                self._standing = self._estimate.map_from_odom.apply(message.positions[~message.are_moving])

    def _take(self, ways: Ways) -> None:
        if ways is not self._ways:
            self._ways = ways
            self._move_to(self._level)

    def _move_to(self, level: int) -> None:
        self._level, self._roadmap, self._planned_at = level, self._ways.roadmap(level), -np.inf
        self._lines = {}
        self._start_afresh(self._planned_for)

    def step(self, now: float) -> list[Message]:
        if not (self._goal.id and self._estimate) or now - self._planned_at < REPLAN_S - 1e-6:
            return []
        if self._estimate.health is Health.LOST:  # the pose is a guess, and so is all that was pinned to it
            self._start_afresh(self._goal)
            return []
        pose, seen = self._estimate.pose, self._estimate.map_from_odom.apply(self._obstacles.points)
        returns, marks = np.split(seen, [len(seen) - self._obstacles.off_plane])
        returns = returns[~are_mapped_ground(returns, pose, self._roadmap.level.relief, self._profile)]
        return [self.plan(pose, self._goal, np.concatenate((returns, marks)), now, self._estimate.level)]

    def plan(self, pose: Pose, goal: Goal, seen: Array, now: float, floor: int = 0) -> Route:
        """A route from `pose` on that floor, which avoids the map's obstacles and the points `seen`."""
        if floor != self._level:
            self._move_to(floor)
        self._take(self._ways.for_robot_at(pose.xy, floor))
        self._planned_at = now
        level, last = self._roadmap.level, self._planned_for
        if not level.contains(pose.xy):
            return Route(now, goal.id, failure="start_outside_map")
        if level.hazards.covering(pose.xy):
            return Route(now, goal.id, failure="in_hazard")
        if (goal.id, goal.x, goal.y, goal.shunned, goal.via) != (last.id, last.x, last.y, last.shunned, last.via):
            self._start_afresh(goal)
        elif goal.attempt > last.attempt:
            self._recover(pose, goal.attempt, now)
        self._planned_for = goal
        if failure := "" if self._router else self._set_course(pose, goal):
            return Route(now, goal.id, failure=failure)
        assert self._router

        self._barriers = [(since, points) for since, points in self._barriers if now - since < BARRIER_S]
        legs = self._find(pose, self._router, np.vstack((seen, *(points for _, points in self._barriers))), now)
        if legs is None and self._barriers:  # there is no other way, so try the old one again
            self._barriers = []
            legs = self._find(pose, self._router, seen, now)
        if legs is not None:
            return Route(now, goal.id, (*legs, *self._onward), verge=self._verge)
        is_astray = level.paths_only and not len(self._roadmap.gateways(pose.xy).nodes)
        return Route(now, goal.id, failure="off_path" if is_astray else "no_path")

    def _set_course(self, pose: Pose, goal: Goal) -> str:
        """Choose where to make for on this level: the goal, or a lift. Returns a failure if there is nowhere."""
        ways, end = self._ways, Place("", goal.x, goal.y, goal.level)
        if goal.level not in range(len(ways.world.levels)) or not ways.world.levels[goal.level].contains(end.xy):
            return "goal_outside_map"
        if ways.roadmap(goal.level).problem_at(end.xy):
            return "goal_occupied"
        level, via = self._roadmap.level, np.reshape(goal.via, (-1, 2))
        if not all(map(level.contains, via)):
            return "goal_outside_map"
        if any(map(self._roadmap.problem_at, via)):
            return "goal_occupied"
        passages, target = self._roadmap.level.passages, end.xy
        if rides := ways.rides(Place("", *(goal.via or [pose[:2]])[-1], self._level), end, goal.shunned):
            self._ride, target = rides[0], rides[0].lift.middle.xy
            self._onward = ways.legs(ways.car(rides[0].lift.name, rides[0].to_level), end, goal.shunned) or ()
        elif goal.level != self._level:
            return "no_path"
        stops = [*goal.via, tuple(target)]
        self._lines = {
            pair: self._lines[pair] if pair in self._lines else ways.line(self._level, *np.array(pair))
            for pair in itertools.pairwise(stops)
        }
        self._beyond = [line for pair in itertools.pairwise(stops) if (line := self._lines[pair]) is not None]
        if len(self._beyond) < len(via):
            return "no_path"
        shut = [p.threshold for name in goal.shunned if (p := passages.get(name)) and p.distance_m(pose.xy) > 0]
        self._router = Router(self._roadmap, np.array(stops[0]), self._profile.body.side_m, shut)
        return ""

    def _recover(self, pose: Pose, attempt: int, now: float) -> None:
        """Give up the plan that the robot stalled on. From the second time, bar the spot ahead on it."""
        body, stalled_on = self._profile.body, self._previous
        self._previous, self._corners = None, _NO_POINTS
        if self._router:
            self._router.note_stall()
        ahead_m = body.turning_radius_m + BARRIER_GAP_M
        if attempt > 1 and stalled_on is not None and length(stalled_on) > ahead_m + GOAL_SLACK_M:
            spot = points_along(stalled_on, np.array([ahead_m]))[0]
            bearing = np.arctan2(*(spot - pose.xy)[::-1])
            across = np.array(((0.0, -body.width_m), (0.0, body.width_m)))
            self._barriers.append((now, Pose(spot[0], spot[1], bearing).apply(resample(across, CELL_M))))

    def _find(self, pose: Pose, router: Router, obstacles: Array, now: float) -> list[Leg] | None:
        profile = self._profile
        # A robot that cannot back out of a gap looks first for a way along which it could always turn round.
        radius_m = profile.passing_radius_m if profile.limits.reverse_mps else profile.body.turning_radius_m
        sizes = self._settings.window_m, radius_m, self._settings.comfortable_clearance_m
        sigma_m = self._estimate.sigma_m if self._estimate else 0.0
        if self._estimate and self._estimate.health is Health.DEGRADED:
            sigma_m = max(sigma_m, DEGRADED_SIGMA_M)
        doubt_m = float(np.clip(round(8 * (sigma_m - SURE_SIGMA_M)) / 4, 0, MOST_DOUBT_M))  # two sigmas, in steps
        for _ in range(REROUTES):
            if (route := router.route_from(pose.xy)) is None:
                break
            via_m = np.cumsum([length(line) for line in (route, *self._beyond[:REFINED_VIA])])[: len(self._beyond)]
            route = np.concatenate((route, *(line[1:] for line in self._beyond)))
            drive, *later = self._ways.split(route, self._level, self._ride, self._planned_for.through, doubt_m)
            ground, reach_m = self._corridor(route, drive, doubt_m)
            reach_m = min([reach_m, *via_m[REFINED_VIA:]])
            for points in self._believed(obstacles, pose, drive.points):
                costmap = Costmap(self._roadmap.level, points, pose.xy, *sizes, ground)
                costmap.shun_hazards(self._roadmap.level, sigma_m)
                costmap.shun_crowd(self._crowd)
                costmap.shun_standing(self._standing, profile.body.side_m)
                near, far = _split(resample(drive.points, 0.5), costmap, reach_m)
                if (refined := self._refine(pose, near, via_m, costmap)) is not None:
                    break
            if refined is not None:
                self._previous, self._blocked_at = refined, np.inf
                if self._planned_for.through and len(bypassed := _bypassed(self._roadmap.level, near, refined)):
                    router.close(bypassed, now)  # or its permission lapses, and the next route leads back there
                path = np.concatenate((refined, _simplified(np.vstack((near[-1], far))))) if len(far) else refined
                return [Leg(self._level, path), *later]
            self._blocked_at = min(self._blocked_at, now)
            if now - self._blocked_at < self._patience_s(pose) and len(obstacles):
                blocked_at, legs = self._blocked_at, self._find(pose, router, _NO_POINTS, now)
                self._blocked_at = blocked_at
                return legs
            router.close(obstacles, now)
        router.reopen()  # every way seems shut, but the blockage may be gone by the next attempt
        return None

    def _believed(self, obstacles: Array, pose: Pose, route: Array) -> Iterator[Array]:
        """All of them at first. But what shuts the way from afar may be a ramp, so then the robot goes to look."""
        yield obstacles
        if not (is_sure := are_sure(obstacles, pose, route, self._profile)).all():
            yield obstacles[is_sure]

    def _patience_s(self, pose: Pose) -> float:
        """How long it keeps to a route that seems blocked."""
        level = self._roadmap.level
        if level.paths_only:
            return PATIENCE_S
        return ROAD_PATIENCE_S if any(p.kind == "crossing" for p in level.passages_near(pose.xy, 0.0)) else 0.0

    def _corridor(self, route: Array, drive: Leg, doubt_m: float) -> tuple[shapely.Geometry | None, float]:
        """Where the robot keeps to the paths, and how much of the route that covers."""
        if not self._roadmap.level.paths_only:
            self._verge = _NO_POINTS
            return None, np.inf
        reach_m = unfolded_m(self._roadmap, route, self._settings.window_m)
        last = drive.points[-2:] if length(drive.points) < reach_m else route[[0, 0]]
        ground = corridor(self._roadmap, route, reach_m, last, doubt_m)
        self._verge = outline_edges(ground.simplify(0.02)).reshape(-1, 2)  # for the controller
        return ground, reach_m

    def _refine(self, pose: Pose, near: Array, via_m: Array, costmap: Costmap) -> Array | None:
        """The best way from the robot to the end of `near`, by the points to pass, which are `via_m` along it."""
        along_m = arc_lengths(near)
        via_m = via_m[via_m < along_m[-1] - CELL_M]
        ends = [*np.array(self._planned_for.via[: len(via_m)]), near[-1]]
        if self._settings.keep_side != "none" and self._roadmap.level.ground_cost > 1 and len(near) > 1:
            near = _lane(near, self._settings.keep_side)
            costmap.prefer(near, LANE_WIDTH_M)
        if self._previous is not None:  # so that two ways of equal cost do not take turns
            costmap.prefer(self._previous, HABIT_WIDTH_M)
        paths = [pose.xy[None]]
        for wanted, guide in zip(ends, np.split(near, np.searchsorted(along_m, via_m)), strict=True):
            end = costmap.nearest_open(wanted, GOAL_SLACK_M)
            if end is None or (path := self._search(pose, end, guide, costmap)) is None:
                return None
            paths.append(path[1:])
            pose = Pose.at(end, np.arctan2(*(end - path[max(len(path) - 2, 0)])[::-1]))
        return np.concatenate(paths)

    def _search(self, pose: Pose, end: Array, near: Array, costmap: Costmap) -> Array | None:
        """Each planner stands in where the other finds none."""
        if self._settings.planner == "rrt" or self._planned_for.attempt:
            path = self._by_rrt(pose, end, near, costmap)
            return _by_grid(pose, end, costmap) if path is None else path
        path = _by_grid(pose, end, costmap)
        return self._by_rrt(pose, end, near, costmap) if path is None else path

    def _by_rrt(self, pose: Pose, end: Array, guide: Array, costmap: Costmap) -> Array | None:
        discs = np.pad(costmap.obstacle_points(), ((0, 0), (0, 1)))
        search = RrtStar(pose, end, discs, costmap.terrain(), self._profile, int(self._random.integers(1 << 32)))
        search.suggest(np.vstack((self._corners, guide, end)))
        search.grow(self._settings.rrt_iterations)
        if (poses := search.path()) is None:
            return None
        self._corners = subdivided(poses[:, :2], 1.0)[1:]
        return subdivided(poses[:, :2])


def _question(goal: Goal) -> tuple[object, ...]:
    """What of a goal calls for a new plan at once."""
    return goal.id, goal.x, goal.y, goal.attempt, goal.through, goal.shunned, goal.via


def _by_grid(pose: Pose, end: Array, costmap: Costmap) -> Array | None:
    raster = costmap.raster
    first, last = ((int(row), int(column)) for row, column in map(raster.cells, (pose.xy, end)))
    cells = AStar(costmap.costs).path(first, last)
    return None if cells is None else smoothed(np.vstack((pose.xy, raster.centres(*cells[1:-1].T), end)), costmap)


def _bypassed(level: Level, near: Array, refined: Array) -> Array:
    """Points across each passage that the route takes, and that its refinement goes round."""
    routed, taken = ([p for _, p in level.passages_on(shapely.LineString(line))] for line in (near, refined))
    left = [p.threshold for p in routed if p not in taken and p.distance_m(refined[-1]) > GOAL_SLACK_M]
    return shapely.get_coordinates(shapely.segmentize(left, CELL_M))


def _simplified(line: Array) -> Array:
    return shapely.get_coordinates(shapely.simplify(shapely.linestrings(line), 0.1))


def _split(route: Array, costmap: Costmap, reach_m: float) -> tuple[Array, Array]:
    """The route up to its last open point before it first leaves the window, and the rest."""
    inside = costmap.raster.covers(route, WINDOW_BORDER_M) & (arc_lengths(route) < reach_m)
    if inside.all():
        return route, route[:0]
    leaves = int(inside.argmin())
    still_open = np.flatnonzero(costmap.is_open(route[:leaves]))
    # Only just short of the edge: a target before a blockage would never reveal that there is no way past it.
    end = still_open[-1] + 1 if len(still_open) and leaves - still_open[-1] < 4 else leaves
    return route[:end], route[end:]


def _lane(line: Array, side: str) -> Array:
    onward = np.gradient(line, axis=0)
    to_right = onward[:, ::-1] * (1, -1) / (norms(onward)[:, None] + 1e-9)
    return line + to_right * (LANE_OFFSET_M if side == "right" else -LANE_OFFSET_M)
