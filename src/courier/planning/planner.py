"""The planning stage: a route over the roadmap, whose first stretch is refined against what the lidar sees."""

import numpy as np
import shapely

from courier.geometry import Array, Pose, norms, resample
from courier.messages import Estimate, Goal, Leg, Obstacles, Route
from courier.planning.astar import AStar
from courier.planning.costmap import Costmap
from courier.planning.smoothing import smoothed
from courier.readings import Message
from courier.robot import Profile
from courier.settings import PlanningSettings
from courier.world.roadmap import Roadmap, Signposts

REPLAN_S = 0.5
WINDOW_BORDER_M = 1.5
LANE_OFFSET_M, LANE_WIDTH_M = 0.5, 0.5
GOAL_SLACK_M = 1.5  # if something stands on the goal, the robot waits within this of it
CLOSED_S = 90.0  # how long a way that was found blocked is avoided
REROUTES = 3


class Planner:
    def __init__(self, roadmap: Roadmap, profile: Profile, settings: PlanningSettings, seed: int = 0) -> None:
        self._roadmap, self._profile, self._settings, self._seed = roadmap, profile, settings, seed
        self._goal, self._obstacles = Goal(0.0), Obstacles(0.0, np.empty((0, 2)))
        self._estimate: Estimate | None = None
        self._signposts: Signposts | None = None
        self._closed_until = np.full(len(roadmap.links), -np.inf)
        self._previous: Array | None = None
        self._planned_at = -np.inf

    def observe(self, message: Message, now: float) -> None:
        match message:
            case Goal():
                if (message.id, message.attempt) != (self._goal.id, self._goal.attempt):
                    self._signposts, self._previous, self._planned_at = None, None, -np.inf
                self._goal = message
            case Estimate():
                self._estimate = message
            case Obstacles():
                self._obstacles = message

    def step(self, now: float) -> list[Message]:
        if not (self._goal.id and self._estimate) or 0 <= now - self._planned_at < REPLAN_S - 1e-6:
            return []
        self._planned_at = now
        seen = self._estimate.map_from_odom.apply(self._obstacles.points)
        return [self.plan(self._estimate.pose, self._goal, seen, now)]

    def plan(self, pose: Pose, goal: Goal, seen: Array, now: float) -> Route:
        """A route from `pose` that avoids the map's obstacles and the points `seen`."""
        level, target = self._roadmap.level, np.array((goal.x, goal.y))
        if not level.contains(pose.xy):
            return Route(now, goal.id, failure="start_outside_map")
        if level.hazards.covering(pose.xy):
            return Route(now, goal.id, failure="in_hazard")
        if self._signposts is None and self._roadmap.problem_at(target):
            return Route(now, goal.id, failure="goal_occupied" if level.contains(target) else "goal_outside_map")

        radius_m, comfort_m = self._profile.passing_radius_m, self._settings.comfortable_clearance_m
        for _ in range(REROUTES):
            self._signposts = self._signposts or self._roadmap.towards(target, self._closed_until > now)
            if (route := self._signposts.route_from(pose.xy)) is None:
                break
            costmap = Costmap(level, seen, pose.xy, self._settings.window_m, radius_m, comfort_m)
            near, far = _split(resample(route, 0.5), costmap)
            if (refined := self._refine(pose, near, costmap)) is not None:
                self._previous = refined
                beyond = shapely.get_coordinates(shapely.simplify(shapely.linestrings([near[-1], *far]), 0.1)) if len(far) else far
                return Route(now, goal.id, (Leg(goal.level, np.concatenate((refined, beyond))),))
            self._close_blocked_links(seen, now)
        # Every way seems shut. Forget that: the blockage may be gone by the next attempt.
        self._closed_until[:], self._signposts = -np.inf, None
        return Route(now, goal.id, failure="no_path")

    def _refine(self, pose: Pose, near: Array, costmap: Costmap) -> Array | None:
        """The best way from the robot to the end of `near`."""
        if (end := costmap.nearest_open(near[-1], GOAL_SLACK_M)) is None:
            return None
        if self._settings.keep_side != "none" and self._roadmap.level.ground_cost > 1:
            costmap.prefer(_lane(near, self._settings.keep_side), LANE_WIDTH_M)
        if self._previous is not None:  # so that two ways of equal cost do not take turns
            costmap.prefer(self._previous, 3 * LANE_WIDTH_M)
        raster = costmap.raster
        cells = AStar(costmap.costs).path(raster.cells(pose.xy), raster.cells(end))
        if cells is None:
            return None
        return smoothed(np.vstack((pose.xy, raster.centres(*cells[1:-1].T), end)), costmap)

    def _close_blocked_links(self, seen: Array, now: float) -> None:
        lines = shapely.linestrings(self._roadmap.nodes[self._roadmap.links])
        blocked = shapely.STRtree(shapely.points(seen)).query(lines, "dwithin", self._profile.body.width_m / 2)[0]
        self._closed_until[blocked], self._signposts = now + CLOSED_S, None


def _split(route: Array, costmap: Costmap) -> tuple[Array, Array]:
    """The route up to its last open point before it first leaves the window, and the rest."""
    inside = costmap.raster.covers(route, WINDOW_BORDER_M)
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
