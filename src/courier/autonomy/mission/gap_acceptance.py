"""Waiting at the kerb for a gap in the traffic that lets the robot cross in one go."""

import math
from collections import deque
from functools import partial

import numpy as np
import shapely

from courier.autonomy.ground.incline import Incline
from courier.autonomy.mission.permission import GRANTED, Permission
from courier.autonomy.mission.states import GAP, Event, Gap, Machine
from courier.autonomy.mission.traffic_monitor import CELL_M, Sweep, TrafficMonitor
from courier.core.geometry import Array, Pose, norms, wrap
from courier.core.messages import Estimate, GoAhead, Health, People, SafetyMode, SafetyState
from courier.core.motion.history import Trail
from courier.core.profile import Profile
from courier.core.readings import Imu, Message, Odometry, Scan, Visibility
from courier.world.model import Level
from courier.world.passages import Passage
from courier.world.sight_distance import course_from, crossing_mps, start_lag_s
from courier.world.streets import approaches

AT_KERB_M, FURTHEST_M = 3.0, 100.0
EASY_TURN_RAD = 0.5  # it makes up this much heading as it goes
LOOK_BACK_S, STALE_S = 0.3, 0.35
ELBOW_ROOM_M = 0.75  # between the body and the middle of a person: closer, and the controller would slow down
LEAD_M, LEADING_MPS = 2.5, 0.5  # someone who crosses just ahead may turn round, and on the road it keeps its speed
ABREAST_M = 1.5  # someone who is no further behind gets ahead while the robot gathers speed
OUT_OF_RANGE_S, HIDDEN_S = 2.0, 10.0  # after which it asks for an assist
NO_GAP_S, NO_ASSIST_S = 150.0, 300.0
WALKER_M = 2.0  # how far from a walker their own sighting may lie
GO_AHEAD_S = 3.0  # a go-ahead is about the traffic of that moment
PROOF_S = 3.0  # for this long, a far return shows that the air is clear
ASSIST = Permission(
    reason="the robot cannot see enough of the road, and needs a go-ahead to cross", help=True, assist=True
)


class GapAcceptance:
    """It takes neither side of the street for granted: anything may come from either side, in any lane."""

    def __init__(self, crossing: Passage, level: Level, profile: Profile) -> None:
        self._crossing, self._profile, self._relief, self._incline = crossing, profile, level.relief, Incline()
        reach_m = min(profile.lidar.range_max_m, FURTHEST_M) + crossing.width_m
        self._monitors = [
            TrafficMonitor(way, crossing, level, reach_m) for way in approaches(level, crossing.line, reach_m)
        ]
        self._trail, self._sweeps = Trail(), deque[Sweep](maxlen=1 + math.ceil(LOOK_BACK_S * profile.lidar.rate_hz))
        self._estimate: Estimate | None = None
        self._people: People | None = None
        self._speed_mps, self._visibility_m = 0.0, math.inf
        self._gap, self._is_held = Machine(GAP), False
        self._reaches_m = deque[float](maxlen=math.ceil(PROOF_S * profile.lidar.rate_hz))
        self._covered_at = self._moved_at = self._go_ahead_at = -math.inf

    def observe(self, message: Message, now: float) -> None:
        match message:
            case Odometry():
                self._trail.add(message)
                self._moved_at = self._moved_at if message.twist.is_still else now
            case Imu() if self._trail.latest:
                self._incline.update(message, self._trail.latest.twist)
            case Estimate():
                self._estimate = message
            case People():
                self._people = message
            case GoAhead() if message.crossing == self._crossing.name and self._gap.state is Gap.ASKING:
                self._go_ahead_at = now
            case Visibility():
                self._visibility_m = message.range_m
            case SafetyState():
                self._speed_mps = min(message.speed_cap_mps, crossing_mps(self._profile.limits))
                self._is_held = message.taken_over or message.mode is SafetyMode.EMERGENCY_STOP
            case Scan() if self._estimate and self._trail.latest and _is_whole(message):
                self._reaches_m.append(proven_reach_m(message))
                sight_m = min(self._visibility_m, max(self._reaches_m))
                pose = self._trail.pose_at(message.stamp)
                heights = partial(self._beam_heights_m, pose, self._incline.at(message.stamp).body)
                sweep = Sweep(message, self._profile.lidar, pose, sight_m, heights)
                self._sweeps.append(sweep)
                has_moved = self._sweeps[0].sees_past(sweep.points)
                for monitor in self._monitors:
                    monitor.look(sweep, has_moved, self._estimate.map_from_odom)

    def _beam_heights_m(self, robot: Pose, gradient: tuple[float, float], points: Array) -> Array:
        """Above the land, at points in the odom frame. With no IMU the robot is taken to lean as the land does."""
        assert self._estimate
        lidar, flat = self._profile.lidar, np.vstack((robot.xy, points.reshape(-1, 2)))
        if lidar.is_3d or not self._profile.imu:
            return np.full(points.shape[:-1], lidar.plane_m)
        land_m = self._relief.land(self._estimate.map_from_odom.apply(flat))
        heights_m = lidar.z_m + robot.inverse().apply(flat) @ gradient - (land_m - land_m[0])
        return heights_m[1:].reshape(points.shape[:-1])

    def judge(self, now: float) -> Permission:
        if not self._monitors:
            return GRANTED
        gap, waiting = self._gap, Permission(reason="waiting for a gap in the traffic")
        gap.fire(Event.READY if self._is_ready(now) else Event.NOT_READY, now)
        if gap.state is Gap.NOT_READY:
            self._go_ahead_at = -math.inf
            return waiting
        needs = [(monitor, self._needed(monitor)) for monitor in self._monitors]
        if all(monitor.covered[needed].all() for monitor, needed in needs):
            self._covered_at = now
        seen_at = min(monitor.empty_at[needed].min(initial=now) for monitor, needed in needs)
        out_of_range_since = max(self._covered_at, self._moved_at, gap.since)  # it may yet move to a better view
        if not any(monitor.suspects[needed].any() for monitor, needed in needs) and self._covered_at == now:
            if not self._is_anyone_in_the_way():
                return GRANTED
            waiting = Permission(reason="waiting for the crossing to clear")
        elif now - out_of_range_since > OUT_OF_RANGE_S or now - max(seen_at, gap.since) > HIDDEN_S:
            gap.fire(Event.CANNOT_SEE, now)
        if gap.state is Gap.WATCHING:
            return Permission(failure="no_gap") if now - gap.since > NO_GAP_S else waiting
        # A go-ahead stands in for what the robot cannot see, and never overrules what it does see.
        has_go_ahead = now - self._go_ahead_at < GO_AHEAD_S
        if has_go_ahead and not (self._sees_traffic(needs) or self._is_anyone_in_the_way()):
            self._go_ahead_at = -math.inf
            return GRANTED
        return Permission(failure="blind_crossing") if now - gap.since > NO_ASSIST_S else ASSIST

    def _sees_traffic(self, needs: list[tuple[TrafficMonitor, Array]]) -> bool:
        """Whether something has been seen coming, other than people who walk along the road."""
        assert self._estimate
        coming = np.concatenate([monitor.points[monitor.sighted & needed] for monitor, needed in needs])
        people = self._people.positions[self._people.on_foot] if self._people else coming[:0]
        gaps_m = norms(coming[:, None] - self._estimate.map_from_odom.apply(people))
        return bool((gaps_m.min(axis=1, initial=np.inf) > WALKER_M).any())

    def _is_ready(self, now: float) -> bool:
        """At the kerb, free to go, and with fresh inputs."""
        if not (self._estimate and self._sweeps and self._speed_mps > 0) or self._is_held:
            return False
        is_fresh = 0 <= now - self._sweeps[-1].stamp < STALE_S + 1 / self._profile.lidar.rate_hz
        is_near = self._crossing.distance_m(self._pose.xy) < AT_KERB_M
        return is_fresh and is_near and self._estimate.health is not Health.LOST

    @property
    def _pose(self) -> Pose:
        assert self._estimate and self._trail.latest
        return self._estimate.map_from_odom.compose(self._trail.latest.pose)

    @property
    def _course(self) -> Pose:
        return course_from(self._pose, self._crossing, self._profile.body)

    def _seconds_to(self, ahead_m: Array) -> Array:
        """How long it takes from rest to get so far along the course."""
        limits, course = self._profile.limits, self._course
        turning_s = max(0.0, abs(wrap(course.yaw - self._pose.yaw)) - EASY_TURN_RAD) / limits.turn_rate_rps
        lost_s = turning_s + start_lag_s(self._speed_mps, limits)
        to_kerb_m = self._crossing.distance_m(course.xy)  # by when it has got in line
        return lost_s + (math.hypot(course.distance(self._pose), to_kerb_m) - to_kerb_m + ahead_m) / self._speed_mps

    def _needed(self, monitor: TrafficMonitor) -> Array:
        """The cells from which a vehicle could reach the robot's course before its tail has left that strip."""
        assert self._estimate
        body, course = self._profile.body, self._course
        ahead_m, aside_m = course.inverse().apply(monitor.points[:, 0]).T
        across = course.rotate(np.array((1.0, 0.0)))
        doubt_m = math.sqrt(across @ self._estimate.covariance[:2, :2] @ across)
        reach_m = monitor.speed_mps * self._seconds_to(ahead_m + body.back_m + doubt_m) + body.side_m
        to_course_m = -aside_m * np.sign(course.inverse().rotate(monitor.headings[:, 0])[:, 1])
        return CELL_M * np.arange(monitor.points.shape[1]) < (to_course_m + reach_m)[:, None]

    def _is_anyone_in_the_way(self) -> bool:
        """Whether something stands on the course, or someone will be on it or just ahead when the robot gets there.

        Whoever lingers on the road may go any way from there, so they get as much room as someone just ahead.
        """
        assert self._estimate
        course, half_width_m = self._course, self._profile.body.side_m
        to_course = course.inverse().compose(self._estimate.map_from_odom)
        kerbs_m = np.sort(course.inverse().apply(shapely.get_coordinates(self._crossing.line)[[0, -1]])[:, 0])
        ahead_m, aside_m = to_course.apply(self._sweeps[-1].points).T
        if ((ahead_m > 0) & (ahead_m < kerbs_m[1]) & (np.abs(aside_m) < half_width_m + CELL_M)).any():
            return True
        if not self._people:
            return False
        steps_m = np.arange(kerbs_m[0], kerbs_m[1] + self._profile.body.length_m, CELL_M)
        walks = self._people.positions + self._seconds_to(steps_m)[:, None, None] * self._people.velocities
        robot = np.column_stack((steps_m, np.zeros_like(steps_m)))[:, None]
        offsets = to_course.apply(walks) - robot
        is_leading = (to_course.rotate(self._people.velocities)[:, 0] > LEADING_MPS) & (offsets[..., 0] > -ABREAST_M)
        ahead_m = to_course.apply(self._people.positions)[:, 0]
        lingers = (norms(self._people.velocities) < LEADING_MPS) & (ahead_m > kerbs_m[0]) & (ahead_m < kerbs_m[1])
        return bool((norms(offsets) < half_width_m + np.where(is_leading | lingers, LEAD_M, ELBOW_ROOM_M)).any())


def proven_reach_m(scan: Scan) -> float:
    """How far the lidar shows that it sees. In fog a beam comes back empty, just as from an empty street."""
    returns = np.sort(scan.known_ranges[np.isfinite(scan.known_ranges)])
    return float(returns[-2]) if len(returns) > 1 else 0.0  # one alone may be a stray


def _is_whole(scan: Scan) -> bool:
    return len(scan.ranges) > 1 and math.isfinite(scan.angle_min) and 0 < abs(scan.angle_step) < math.pi
