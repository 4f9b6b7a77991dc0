"""What the robot saw and believed, moment by moment. It takes no truth, so a real job has it too."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from courier.core import messages as m
from courier.core.geometry import Array, Pose, norms
from courier.core.motion.history import Trail
from courier.core.profile import MAX_LIDARS, Profile
from courier.core.readings import Message, Odometry, Scan
from courier.core.visibility import View

SEEN = (Scan, m.Obstacles, m.LocalMap, m.HeightMap, m.People, m.Trajectory, m.Goal)  # beside what any log takes
PERIOD_S, STALE_S = 0.2, 1.0
MAX_MOMENTS = 1400  # a longer run keeps fewer of its quiet ones
LEAD_UP, MAX_LEAD_UPS = 25, 24  # so many moments before each of the latest events are all kept
NEAR_M, CLOSE_M, ARRIVING_M, TURNING_RPS, BRISK = 4.0, 0.8, 2.0, 0.4, 0.8
DRIVING = (m.Phase.TO_PICKUP, m.Phase.TO_DROPOFF, m.Phase.TO_GOAL, m.Phase.RETURNING, m.Phase.TO_CHARGER)
NO_POINTS = np.empty((0, 2))


@dataclass(frozen=True)
class Moment:
    """The latest message of each kind. The points that it gives are in the map frame."""

    number: int
    stamp: float
    estimate: m.Estimate
    odometry: Odometry
    status: m.MissionStatus
    safety: m.SafetyState
    scans: tuple[tuple[Scan, Pose], ...]  # each with the odometry's pose at the time
    seen: dict[type, Any]

    @property
    def pose(self) -> Pose:
        return self.estimate.map_from_odom.compose(self.odometry.pose)

    def _points(self, kind: type, name: str) -> Array:
        return self.estimate.map_from_odom.apply(getattr(self.seen.get(kind), name, NO_POINTS))

    @property
    def obstacles(self) -> Array:
        return self._points(m.Obstacles, "points")

    @property
    def trajectory(self) -> Array:
        return self._points(m.Trajectory, "points")

    @property
    def people(self) -> Array:
        return self._points(m.People, "positions")

    def people_after(self, ahead_s: float) -> Array:
        velocities = getattr(self.seen.get(m.People), "velocities", NO_POINTS)
        return self.people + ahead_s * self.estimate.map_from_odom.rotate(velocities)

    @property
    def goal(self) -> m.Goal | None:
        return goal if (goal := self.seen.get(m.Goal)) and goal.id else None

    def scan(self, profile: Profile) -> Array:
        mounts = {lidar.frame: lidar for lidar in profile.other_lidars}
        views = ((View(scan, mounts.get(scan.frame, profile.lidar)), pose) for scan, pose in self.scans)
        return self.estimate.map_from_odom.apply(np.vstack([NO_POINTS, *(at.apply(view.points) for view, at in views)]))

    def speed_limited_by(self, profile: Profile) -> str:
        """The gate and the mission say why. The controller does not, so for it this names what was near."""
        status, safety, (v, w) = self.status, self.safety, self.odometry.twist
        if safety.mode is m.SafetyMode.EMERGENCY_STOP or (safety.cause and safety.cause != "no_command"):
            return safety.reason
        if safety.taken_over or status.phase not in DRIVING:
            return "an operator is driving" if safety.taken_over else "it has nowhere to go"
        here, reach_m = self.pose.xy, profile.body.turning_radius_m + CLOSE_M
        reasons = (
            (status.reason, status.reason),
            (abs(v) > BRISK * profile.limits.speed_mps, "its top speed"),
            ((norms(self.people - here) < NEAR_M).any(), "people are near"),
            (status.remaining_m < ARRIVING_M, "it is arriving"),
            (abs(w) > TURNING_RPS, "it is turning"),
            ((norms(self.obstacles - here) < reach_m).any(), "obstacles are near"),
        )
        return next((words for holds, words in reasons if holds), "the controller's own choice")


class Beliefs:
    def __init__(self) -> None:
        self.moments: list[Moment] = []
        self._seen: dict[type, Any] = {}
        self._scans: dict[str, Scan] = {}
        self._taken, self._taken_at, self._stride = 0, -math.inf, 1
        self._events = deque[int](maxlen=MAX_LEAD_UPS)

    def add(self, message: Message) -> None:
        if not isinstance(message, Scan):
            self._seen[type(message)] = message
        elif message.is_a_fan and (message.frame in self._scans or len(self._scans) < MAX_LIDARS):
            self._scans[message.frame] = message

    def mark(self) -> None:
        """Something has happened that a reader will want to see the lead-up to."""
        self._events.append(self._taken)

    def take(
        self, now: float, estimate: m.Estimate, trail: Trail, status: m.MissionStatus, safety: m.SafetyState
    ) -> None:
        """A moment, if one is due."""
        if now < self._taken_at + PERIOD_S - 1e-3 or not (trail.latest and np.isfinite(estimate.pose).all()):
            return
        fresh = tuple((scan, trail.pose_at(scan.stamp)) for scan in self._scans.values() if now - scan.stamp < STALE_S)
        seen = {kind: message for kind, message in self._seen.items() if now - message.stamp < STALE_S}
        self.moments.append(Moment(self._taken, now, estimate, trail.latest, status, safety, fresh, seen))
        self._taken, self._taken_at = self._taken + 1, now
        while len(self.moments) > MAX_MOMENTS:
            self.moments = list(filter(self._is_kept, self.moments))
            self._stride *= 1 + (len(self.moments) > MAX_MOMENTS - 2 * LEAD_UP)

    def _is_kept(self, moment: Moment) -> bool:
        is_lead_up = any(-LEAD_UP <= moment.number - event <= 1 for event in (*self._events, self._taken))
        return is_lead_up or moment.number % self._stride == 0
