"""Short memories of where the robot was and what it was told."""

import math
from bisect import bisect_left, bisect_right
from itertools import chain
from operator import attrgetter

import numpy as np

from courier.core.geometry import Array, Pose, Twist, wrap
from courier.core.readings import Odometry

MEMORY_S = 3.0
CLOCK_JUMP_S = 1.0  # odometry that is older than this is not late: its clock has been set back
LEAST_READINGS = 8  # a recording of keyframes has them seconds apart


class Trail:
    """Recent odometry, to place a reading where the robot was when it was taken."""

    def __init__(self) -> None:
        self._readings: list[Odometry] = []

    def add(self, odometry: Odometry) -> None:
        """Remember a reading, unless it is garbage. One far in the past starts the trail again."""
        if not math.isfinite(odometry.stamp + sum(odometry.pose) + sum(odometry.twist)):
            return
        readings = self._readings
        if readings and odometry.stamp <= readings[-1].stamp - CLOCK_JUMP_S:
            readings.clear()
        index = bisect_left(readings, odometry.stamp, key=attrgetter("stamp"))
        if index == len(readings) or readings[index].stamp > odometry.stamp:
            readings.insert(index, odometry)
        while len(readings) > LEAST_READINGS and readings[0].stamp < odometry.stamp - MEMORY_S:
            del readings[0]

    @property
    def latest(self) -> Odometry | None:
        return self._readings[-1] if self._readings else None

    def pose_at(self, stamp: float) -> Pose:
        """The pose between two readings, or carried briefly past the last. The trail must not be empty."""
        index = bisect_left(self._readings, stamp, key=attrgetter("stamp"))
        if index == len(self._readings):
            last = self._readings[-1]
            ahead_s = min(stamp - last.stamp, 0.2)
            return last.pose.compose(Pose(last.twist.v * ahead_s, 0.0, last.twist.w * ahead_s))
        if index == 0 or self._readings[index].stamp == stamp:
            return self._readings[index].pose
        before, after = self._readings[index - 1], self._readings[index]
        share = (stamp - before.stamp) / (after.stamp - before.stamp)
        a, b = before.pose, after.pose
        return Pose(a.x + share * (b.x - a.x), a.y + share * (b.y - a.y), wrap(a.yaw + share * wrap(b.yaw - a.yaw)))


class CommandLog:
    """Recent commands to the base. It acts on each only after a delay, so they are still its future."""

    def __init__(self) -> None:
        self._stamps = [-math.inf]
        self._twists = [Twist()]

    def add(self, stamp: float, twist: Twist) -> None:
        newer = bisect_left(self._stamps, stamp)
        del self._stamps[newer:], self._twists[newer:]
        self._stamps.append(stamp)
        self._twists.append(twist)
        while len(self._stamps) > 2 and self._stamps[2] < stamp - MEMORY_S:
            del self._stamps[1], self._twists[1]

    def since(self, stamp: float) -> list[Twist]:
        """Every command that has been in force since `stamp`."""
        return self._twists[bisect_right(self._stamps, stamp) - 1 :]

    def sampled(self, start: float, end: float, dt: float) -> Array:
        """The command in force in the middle of each step of `dt` from `start` to `end`, as (N, 2)."""
        steps = range(round((end - start) / dt))
        twists = [self._twists[bisect_right(self._stamps, start + (step + 0.5) * dt) - 1] for step in steps]
        return np.fromiter(chain.from_iterable(twists), float).reshape(-1, 2)
