"""Odometry tells the motion twice, as a pose and as a twist. Each is checked against the other."""

import math
from collections import deque
from dataclasses import replace
from typing import NamedTuple

from courier.autonomy.intake.faults import Fault, Faults
from courier.core.geometry import Twist, wrap
from courier.core.profile import Limits
from courier.core.readings import Odometry

WINDOW_S, LAG_S = 0.75, 0.25  # a driver's twist is often a running mean, so the end of the pose's motion is left out
RECENT_S = 0.1
LEAP, MOST_LEAPS = Twist(0.3, 1.5), 3  # from both the last twist and the pose; and how many of those in a row
SLACK_MPS, SLACK_RPS, SLACK_SHARE = 0.1, 0.3, 0.25
JUMP_M, JUMP_RAD = 0.2, 0.3  # beyond twice the top speed: the odometry has been reset, which is no motion
CONTRADICTED = "the odometry's twist does not match the way that its pose changes"
FILL_IN_BOTH = "Let the driver fill in both, with the speed in m/s and the turn rate in rad/s, in the base frame"
GARBAGE = Fault("the odometry holds NaN or infinite values", "See the base's driver")


class _Step(NamedTuple):
    stamp: float
    travel_m: float
    turn_rad: float
    twist: Twist


class Wheels:
    def __init__(self, limits: Limits, faults: Faults) -> None:
        self._limits, self._faults = limits, faults
        self._slack = Twist(min(SLACK_MPS, 0.15 * limits.speed_mps), SLACK_RPS)
        self._steps = deque[_Step]()
        self._last: Odometry | None = None
        self._believed = self._recent = Twist()
        self._marked = _Step(-math.inf, 0.0, 0.0, Twist())
        self._leaps = 0
        self.is_contradicted = False  # and not just by a single reading

    def admit(self, odometry: Odometry) -> Odometry | None:
        self._faults.note("odom.garbage", None if math.isfinite(sum(odometry.pose) + sum(odometry.twist)) else GARBAGE)
        last, self._last = self._last, odometry
        if not (last and (moved := self._motion(last, odometry))):
            self._marked = _Step(odometry.stamp, 0.0, 0.0, odometry.twist)
            self._steps, self.is_contradicted = deque([self._marked]), False
            self._believed = self._recent = odometry.twist
            return odometry
        before = self._steps[-1]
        step = _Step(odometry.stamp, before.travel_m + moved[0], before.turn_rad + moved[1], odometry.twist)
        self._steps.append(step)
        if step.stamp - self._marked.stamp >= RECENT_S - 1e-6:
            self._recent, self._marked = _mean(self._marked, step), step
            self._compare()
        moved = _mean(before, step)
        parts = zip(odometry.twist, self._believed, moved, LEAP, strict=True)
        is_leap = any(min(abs(told - was), abs(told - by_pose)) > leap for told, was, by_pose, leap in parts)
        self._leaps = (self._leaps + 1) * is_leap
        self.is_contradicted |= self._leaps > MOST_LEAPS
        if self.is_contradicted:
            self._faults.note("odom.twist", Fault(CONTRADICTED, FILL_IN_BOTH))
            return replace(odometry, twist=self._recent)
        if is_leap:
            return None
        self._believed = odometry.twist
        if min(abs(self._recent.v), abs(moved.v)) > 2 * abs(odometry.twist.v) + SLACK_MPS:
            return replace(odometry, twist=Twist(self._recent.v, odometry.twist.w))  # the brakes need the greater
        return odometry

    def _motion(self, last: Odometry, odometry: Odometry) -> tuple[float, float] | None:
        """Travel and turn between two readings, unless they cannot be compared. The gate names a frozen pose."""
        elapsed_s, shift = odometry.stamp - last.stamp, last.pose.to(odometry.pose)
        distance_m, turn_rad = math.hypot(shift.x, shift.y), wrap(shift.yaw)
        is_sound = (
            0 < elapsed_s < WINDOW_S
            and math.isfinite(sum(odometry.twist) + sum(last.twist))
            and distance_m < JUMP_M + 2 * self._limits.speed_mps * elapsed_s
            and abs(turn_rad) < JUMP_RAD + 2 * self._limits.turn_rate_rps * elapsed_s
        )
        is_frozen = last.pose == odometry.pose and last.twist == odometry.twist and not odometry.twist.is_still
        return (math.copysign(distance_m, shift.x), turn_rad) if is_sound and not is_frozen else None

    def _compare(self) -> None:
        """The mean motion of the pose must lie among the twists that were told meanwhile."""
        steps, now = self._steps, self._steps[-1].stamp
        while steps[1].stamp <= now - WINDOW_S:
            steps.popleft()
        if steps[0].stamp > now - WINDOW_S:
            return
        end = next(step for step in steps if step.stamp >= now - LAG_S)
        told = zip(*(step.twist for step in steps), strict=True)
        self.is_contradicted = any(
            max(min(twists) - mean, mean - max(twists)) > slack + SLACK_SHARE * abs(mean)
            for twists, mean, slack in zip(told, _mean(steps[0], end), self._slack, strict=True)
        )


def _mean(first: _Step, last: _Step) -> Twist:
    return Twist(last.travel_m - first.travel_m, last.turn_rad - first.turn_rad).scaled(1 / (last.stamp - first.stamp))
