"""What either driver by the map goes by, the MPC or the policy: the newest word from the other stages."""

import math

import numpy as np
import shapely

from courier.autonomy.docking import Docking
from courier.autonomy.goal_checker import GoalChecker
from courier.core.geometry import Array, Pose, Twist, arc_lengths, norms, points_along, wrap
from courier.core.messages import BaseCommand, Estimate, Goal, LocalMap, Obstacles, People, Route, SafetyState, Site
from courier.core.motion.history import CommandLog, Trail
from courier.core.profile import Profile
from courier.core.readings import Message, Odometry
from courier.world.freespace import HAZARD_MARGIN_M
from courier.world.model import Level, World
from courier.world.shapes import outline_edges, square

STALE_S = 2.0  # a route, position or view of the obstacles that is older means that its stage has died
SHORT_OF_VERGE_M = 0.7
RIM_SIGMAS, MOST_RIM_DOUBT_M, TURNING_ROOM_M = 2.0, 0.75, 0.15
MISSED_M, FORESEEN_M = 0.35, 8.0  # of a point to pass; and further along than any driver looks
INDOORS_M = 1.0  # deeper into a building than its walls are ever misplaced
AT_SPOT_M, CLOSE_UP_M, FACING_RAD = 0.25, 0.03, 0.15  # at a kerb


class ControllerInputs:
    odometry: Odometry
    estimate: Estimate
    obstacles: Obstacles
    people: People

    def __init__(self, world: World, profile: Profile, arrival_m: float) -> None:
        self._world, self._levels, self._arrival_m = world, list(world.levels), arrival_m
        self._lidar_m, self._room_m = profile.lidar.plane_m, profile.body.turning_radius_m + TURNING_ROOM_M
        self._rims = [_rims(level, self._lidar_m) for level in world.levels]
        self._docking = Docking(can_reverse=profile.backing_mps > 0)
        self._at_goal = GoalChecker(arrival_m)
        self._heard: set[type[Message]] = set()
        self.trail, self.sent = Trail(), CommandLog()
        self.goal, self.route, self.cap_mps = Goal(0.0), Route(0.0, 0), profile.limits.speed_mps

    def observe(self, message: Message) -> None:
        self._heard.add(type(message))
        match message:
            case Odometry():
                self.trail.add(message)
                self.odometry = self.trail.latest or message
            case BaseCommand():
                self.sent.add(message.stamp, message.twist)
            case SafetyState():
                self.cap_mps = message.speed_cap_mps
            case Estimate():
                self.estimate = message
                self._at_goal.update(message.pose.distance(Pose(self.goal.x, self.goal.y)))
            case Goal():
                if (message.id, message.attempt) != (self.goal.id, self.goal.attempt):
                    self._at_goal = GoalChecker(self._arrival_m)
                self.goal = message
                if not message.dock:
                    self._docking.start_afresh()
            case People():
                self.people = message
            case Obstacles():
                self.obstacles = message
            case Route():
                self.route = message
            case Site():
                self._levels = list(self._world.with_zones(message.keep_out).levels)
                self._rims = [_rims(level, self._lidar_m) for level in self._levels]

    def is_complete(self, now: float) -> bool:
        """Whether there is a way to go, and all other inputs are fresh. Nothing below may be asked until there is."""
        if not (self.trail.latest and self._heard >= {Estimate, Obstacles, People} and self.route.legs):
            return False
        if self.route.legs[0].level != self.estimate.level:
            return False
        inputs = (self.odometry, self.estimate, self.obstacles, self.goal, self.route)
        return self.route.goal_id == self.goal.id and all(abs(now - message.stamp) <= STALE_S for message in inputs)

    @property
    def odom_from_map(self) -> Pose:
        return self.estimate.map_from_odom.inverse()

    @property
    def path(self) -> Array:
        """The route's first leg on the map, for as long as it keeps inside the verge and tempts no short cut."""
        points = _short_of_a_cut(self.route.legs[0].points, self.goal.via)
        verge = shapely.multilinestrings(self.route.verge.reshape(-1, 2, 2))
        if not len(self.route.verge) or (met := (line := shapely.LineString(points)) & verge).is_empty:
            return points
        end_m = max(line.project(shapely.points(shapely.get_coordinates(met))).min() - SHORT_OF_VERGE_M, 0.0)
        return np.vstack((points[arc_lengths(points) <= end_m], points_along(points, np.array([end_m]))))

    def rims_near(self, xy: Array, reach_m: float, spacing_m: float) -> Array:
        """Points, on the map, round what the lidar cannot see but the robot must keep out of. `xy` is in odom."""
        here, number = self.estimate.map_from_odom.apply(xy), self.estimate.level
        if (level := self._levels[number].for_robot_at(here)) is not self._levels[number]:
            self._levels[number], self._rims[number] = level, _rims(level, self._lidar_m)
        rims = self._rims[number].geometries[self._rims[number].query(shapely.box(*square(here, reach_m)))]
        roads = [  # so that it never steps off the kerb to make way for someone
            passage.area.exterior
            for passage in level.passages_near(here, reach_m)
            if passage.kind == "crossing" and passage.name not in self.goal.through and passage.distance_m(here) > 0
            if not level.paths_only or passage.name in (leg.name for leg in self.route.legs[:2])
        ]
        mapped = shapely.get_coordinates(shapely.segmentize([*rims, *roads], spacing_m))
        # The ground does not move with misplaced walls, as the pose and the route do.
        mapped -= self.estimate.map_shift
        verge = shapely.segmentize(shapely.linestrings(self.route.verge.reshape(-1, 2, 2)), spacing_m)
        return np.concatenate((mapped, self._with_doubt(mapped, here), shapely.get_coordinates(verge)))

    def _with_doubt(self, rims: Array, here: Array) -> Array:
        """Drawn in toward the route by the doubt of the pose, or it could dodge someone by going over a kerb."""
        way = shapely.LineString(np.vstack((here, self.route.legs[0].points)))
        inward = shapely.get_coordinates(shapely.shortest_line(shapely.points(rims), way))[1::2] - rims
        apart_m, doubt_m = norms(inward)[:, None], min(RIM_SIGMAS * self.estimate.sigma_m, MOST_RIM_DOUBT_M)
        return rims + inward * (apart_m - self._room_m).clip(0, doubt_m) / (apart_m + 1e-9)

    def glass_near(self, xy: Array, local: LocalMap, spacing_m: float) -> Array:
        """Points, in odom, on the walls of mapped buildings that the lidar sees right through."""
        here, reach_m = self.estimate.map_from_odom.apply(xy), len(local.cells) * local.cell_m / 2
        around = square(here, reach_m)
        buildings = [s.shape for s in self._levels[self.estimate.level].solids.within(around) if s.kind == "building"]
        buildings = [shape for shape in buildings if not shapely.contains_xy(shape, *here)]  # then the pose is wrong
        if not buildings:
            return np.empty((0, 2))
        outlines = shapely.clip_by_rect(buildings, *square(here, reach_m + 2 * INDOORS_M))
        starts, ends = self.odom_from_map.apply(outline_edges(outlines, spacing_m)).swapaxes(0, 1)
        inward = (ends - starts)[:, ::-1] * (-1, 1) / (norms(ends - starts)[:, None] + 1e-9)
        cells = (local.origin.inverse().apply(starts + INDOORS_M * inward) // local.cell_m).astype(int) + 1
        columns, rows = cells.clip(0, np.add(local.cells.shape[::-1], 1)).T
        return starts[np.pad(local.cells == LocalMap.FREE, 1)[rows, columns]]

    @property
    def is_crossing(self) -> bool:
        """It has been given a gap in the traffic."""
        passages = self._levels[self.estimate.level].passages
        return any(passages[name].kind == "crossing" for name in self.goal.through if name in passages)

    def finishing_command(self, robot: Pose) -> Twist | None:
        """The command once the route has done its work: to dock, or to turn to the goal's heading or to a crossing."""
        if self.goal.dock:
            return self._docking.command(robot, self.goal.dock)
        if math.isfinite(self.goal.yaw) and self._at_goal.is_there and not self.goal.via:
            return _turning(wrap(self.odom_from_map.yaw + self.goal.yaw - robot.yaw))
        if len(legs := self.route.legs) > 1 and legs[1].kind == "crossing":
            spot, near, *_, far = self.odom_from_map.apply(legs[1].points)
            turn_rad = wrap(math.atan2(*(far - near)[::-1]) - robot.yaw)
            if math.dist(spot, robot.xy) < AT_SPOT_M:
                if abs(turn_rad) > FACING_RAD:
                    return _turning(turn_rad)
                short_m = float(robot.inverse().apply(spot)[0])  # each of which costs metres of sight along the road
                return Twist(short_m * (short_m > CLOSE_UP_M), 0.0)
        return None


def _short_of_a_cut(points: Array, via: tuple[tuple[float, float], ...]) -> Array:
    """The path, up to where a driver who made straight for its end would miss a point that it must pass."""
    along_m = np.arange(0, FORESEEN_M, 0.1) if via else np.empty(0)
    ahead, end_m, first = points_along(points, along_m), math.inf, 0
    for spot in np.array(via):
        if not len(near := np.flatnonzero(norms(ahead[first:] - spot) < MISSED_M)):
            break
        first += near[0]
        straight = shapely.linestrings(np.stack(np.broadcast_arrays(points[0], ahead[first:]), axis=1))
        end_m = along_m[first:][shapely.distance(straight, shapely.Point(spot)) > MISSED_M].min(initial=end_m)
    if math.isinf(end_m):
        return points
    return np.vstack((points[arc_lengths(points) < end_m], points_along(points, np.array([end_m]))))


def _turning(by_rad: float) -> Twist:
    return Twist(0.0, float(np.clip(2 * by_rad, -1, 1)))


def _rims(level: Level, lidar_m: float) -> shapely.STRtree:
    """Of the hazards, of what is too low or too high for a lidar at that height, and of the map itself."""
    hazards = shapely.buffer(level.hazards.shapes, HAZARD_MARGIN_M / 2, quad_segs=2)
    low = [solid.shape for solid in level.solids.features if not solid.reaches(lidar_m)]
    shapes = np.append(hazards, [*low, shapely.box(*level.bounds)])
    return shapely.STRtree(shapely.linestrings(outline_edges(shapes, spacing_m=4.0)))
