"""The control stage. It works in the odom frame, so a jump of the position on the map cannot steer it into a wall."""

import math

import numpy as np
import shapely

from courier.control.fields import Fields, build_fields, with_obstacles
from courier.control.manners import Company, Manners
from courier.control.mppi import Mppi
from courier.control.prediction import forecast
from courier.control.reflexes import is_cornered, without_tail_swing
from courier.control.rollouts import STEP_S, Robot, Weights
from courier.geometry import Array, Pose, Twist, norms, wrap
from courier.messages import BaseCommand, Estimate, Goal, NavCommand, Obstacles, People, Route, SafetyState
from courier.motion.delay import DelayEstimator, state_when_obeyed
from courier.motion.dynamics import Ramps
from courier.motion.history import CommandLog, Trail
from courier.readings import Message, Odometry
from courier.robot import Profile
from courier.schedule import SCHEDULE
from courier.settings import Settings
from courier.world.freespace import HAZARD_MARGIN_M
from courier.world.model import Level, outline_edges, square

STALE_S = 2.0  # a route, position or view of the obstacles that is older means that its stage has died
EXTRA_MARGIN_M = 0.02  # beyond the gate's, so that the gate seldom has to step in
HOLD_S = 0.2  # once cornered it stays stopped this long, rather than start and stop by turns
ROUTE_AGE_S = 0.6  # the fields are centred anew with each route


class Controller:
    def __init__(self, level: Level, profile: Profile, settings: Settings, seed: int = 0) -> None:
        self._profile, self._settings = profile, settings
        control = settings.control
        self._mppi = Mppi(control.samples, control.steps, Weights(), seed)
        self._reach_m = profile.limits.speed_mps * (control.steps * STEP_S + ROUTE_AGE_S)
        self._reach_m += profile.body.turning_radius_m
        self._hazard_edges, self._hazards = _hazard_edges(level), np.empty((0, 2))
        self._ramps = Ramps.of(profile.limits)
        self._trail, self._sent = Trail(), CommandLog()
        self._delay = DelayEstimator(self._ramps, profile.envelope.max_delay_s)
        self._goal, self._route, self._speed_cap = Goal(0.0), Route(0.0, 0), profile.limits.speed_mps
        self._estimate: Estimate | None = None
        self._obstacles: Obstacles | None = None
        self._people: People | None = None
        self._fields: Fields | None = None
        self._company, self._cornered_at = Company(control, profile.limits.speed_mps), -math.inf
        self._surveyed: Obstacles | None = None

    def observe(self, message: Message, now: float) -> None:
        match message:
            case Odometry():
                self._trail.add(message)
                if self._trail.latest is message:
                    self._delay.update(message, self._sent)
            case BaseCommand():
                self._sent.add(message.stamp, message.twist)
            case SafetyState():
                self._speed_cap = message.speed_cap_mps
            case Estimate():
                self._estimate = message
            case Goal():
                self._goal = message
            case People():
                self._people = message
            case Obstacles():
                self._obstacles = message
            case Route():
                self._route, self._fields = message, None

    def step(self, now: float) -> list[Message]:
        twist = self._drive(now)
        if twist is None:
            self._mppi.plan[:] = 0
        return [NavCommand(now, twist or Twist())]

    def _drive(self, now: float) -> Twist | None:
        odometry, estimate, obstacles, people = self._trail.latest, self._estimate, self._obstacles, self._people
        if not (odometry and estimate and obstacles and people and self._route.legs):
            return None
        inputs = (odometry, estimate, obstacles, self._goal, self._route)
        if self._route.goal_id != self._goal.id or any(abs(now - message.stamp) > STALE_S for message in inputs):
            return None

        delay_s, sent_at = self._delay.delay_s, now + SCHEDULE["controller"].latency_s
        start = state_when_obeyed(odometry, self._sent, sent_at, delay_s, self._ramps)
        odom_from_map = estimate.map_from_odom.inverse()
        goal = odom_from_map.compose(Pose(self._goal.x, self._goal.y))
        if math.isfinite(self._goal.yaw) and goal.distance(Pose(*start[:3])) < self._settings.mission.arrival_m:
            return Twist(0.0, float(np.clip(2 * wrap(goal.yaw + self._goal.yaw - start[2]), -1, 1)))

        if self._fields is None or self._surveyed is not obstacles:
            self._fields, self._surveyed = self._survey(start[:2], obstacles, odom_from_map), obstacles
        manners = self._company.manners(norms(people.positions - start[:2]), now)
        crowd = self._foresee(people, manners, sent_at + delay_s)
        command = Twist(*self._mppi.step(start, self._fields, crowd, self._robot(manners)).tolist())
        if is_cornered(start, self._mppi.plan, crowd, self._profile.body, self._ramps, manners.wariness):
            self._cornered_at = now
        if 0 <= now - self._cornered_at <= HOLD_S:
            return Twist()
        return without_tail_swing(command, start, crowd, self._profile.body)

    def _foresee(self, people: People, manners: Manners, starting_at: float) -> Array:
        """The forecast at each step of the horizon."""
        control, radius_m = self._settings.control, self._settings.perception.person_radius_m
        times = starting_at + STEP_S * np.arange(1, control.steps + 1)
        crowd = forecast(people, times, radius_m, control.personal_space_m, manners.berth_m)
        if not control.predict_people:
            crowd[..., :2] = people.positions
        return crowd

    def _survey(self, centre: Array, obstacles: Obstacles, odom_from_map: Pose) -> Fields:
        if not self._fields:
            around = shapely.box(*square(odom_from_map.inverse().apply(centre), self._reach_m))
            edges = self._hazard_edges.geometries[self._hazard_edges.query(around)]
            self._hazards = shapely.get_coordinates(shapely.segmentize(edges, 0.1))
        points = np.concatenate((obstacles.points, odom_from_map.apply(self._hazards)))
        if self._fields:
            return with_obstacles(self._fields, points, self._profile.body.half_size)
        path = odom_from_map.apply(self._route.legs[0].points)
        path = path[norms(path[:20] - centre).argmin() :]
        return build_fields(centre, 2 * self._reach_m, points, path, self._profile.body.half_size)

    def _robot(self, manners: Manners) -> Robot:
        limits, cap = self._profile.limits, min(self._speed_cap, manners.speed_mps)
        sees_behind = self._profile.lidar.field_of_view_deg == 360  # or the gate would refuse to reverse
        speeds = cap, min(limits.reverse_mps, cap) * sees_behind, limits.turn_rate_rps
        margin_m = self._profile.envelope.margin_m + EXTRA_MARGIN_M
        return Robot(*self._profile.body.half_size, margin_m, *speeds, *self._ramps, manners.headway_s)


def _hazard_edges(level: Level) -> shapely.STRtree:
    """The rims of what the lidar cannot see but the robot must keep out of, the edge of the map included."""
    hazards = shapely.buffer(level.hazards.shapes, HAZARD_MARGIN_M / 2, quad_segs=2)
    shapes = np.append(hazards, shapely.box(*level.bounds))
    return shapely.STRtree(shapely.linestrings(outline_edges(shapes, spacing_m=4.0)))
