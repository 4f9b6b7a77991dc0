"""Dead reckoning: the wheels give the travel and the gyro the turn. Localization, mapping and perception all use it.

It estimates no errors. Whoever learns the gyro's bias or the wheels' scale applies them with `Motion.corrected`.
"""

import math
from dataclasses import replace
from typing import NamedTuple

from courier.core.geometry import Pose, Twist, wrap
from courier.core.motion.gyro import Gyro
from courier.core.motion.history import CLOCK_JUMP_S, Trail
from courier.core.readings import Imu, Odometry

MAX_TURN_RPS, MAX_COORDINATE = 20.0, 1e8  # beyond these a reading is garbage
LEAP_M, LEAP_MPS = 2.0, 10.0  # a longer step is odometry that has been reset, as when a base restarts
SLIP_RPS = 0.04  # the wheels and the gyro differ by this much without any slip, through the gyro's bias
GYRO_TIMEOUT_S = 0.5


class Motion(NamedTuple):
    """What the wheels and the gyro report of `dt` seconds."""

    step: Pose = Pose()
    dt: float = 0.0
    gyro_turn: float | None = None
    gyro_variance: float = 0.0  # of that turn, for what the gyro missed between its readings
    slipped_m: float = 0.0  # by each wheel, as far as the gyro shows it
    has_leapt: bool = False  # the odometry was reset on the way, so a part of the step is missing

    def corrected(self, gyro_bias: float = 0.0, gyro_scale: float = 1.0, wheel_scale: float = 1.0) -> Pose:
        """The step with the gyro's turn, if there is one. The wheels' step already bends by half of their own."""
        x, y, yaw = self.step
        turn = yaw if self.gyro_turn is None else gyro_scale * (self.gyro_turn - gyro_bias * self.dt)
        return Pose(yaw=wrap(turn - yaw) / 2).compose(Pose(wheel_scale * x, wheel_scale * y))._replace(yaw=turn)


class Odometer:
    """Give it readings in any order, and `advance` it from one instant to the next."""

    def __init__(self, wheel_track_m: float) -> None:
        self._half_track_m = wheel_track_m / 2
        self.trail, self.gyro = Trail(), Gyro()
        self.stamp = -math.inf  # of the last `advance`
        self._pose: Pose | None = None  # then, in the odom frame
        self._has_leapt = False

    @property
    def has_gyro(self) -> bool:
        latest = self.trail.latest
        return bool(latest and abs(latest.stamp - self.gyro.stamp) < GYRO_TIMEOUT_S and self.gyro.follows_wheels)

    def observe(self, reading: Odometry | Imu) -> None:
        if isinstance(reading, Imu):
            if abs(reading.rate[2]) < MAX_TURN_RPS and math.isfinite(reading.stamp):
                self.gyro.add(reading.stamp, reading.rate[2])
        elif sum(map(abs, reading.pose)) < MAX_COORDINATE:
            self._roll(reading if math.isfinite(sum(reading.twist)) else replace(reading, twist=Twist()))

    def _roll(self, odometry: Odometry) -> None:
        if last := self.trail.latest:
            dt = odometry.stamp - last.stamp
            is_leap = last.pose.distance(odometry.pose) > LEAP_M + LEAP_MPS * abs(dt)
            if not dt > (0 if is_leap else -CLOCK_JUMP_S):
                return
            if is_leap:
                self._pose = self._pose and odometry.pose.compose(last.pose.to(self._pose))
                self.trail, self._has_leapt = Trail(), True
        self.trail.add(odometry)

    def motion_to(self, stamp: float) -> Motion:
        """Since the last `advance`."""
        if not self._pose:
            return Motion()
        step, dt = self._pose.to(self.trail.pose_at(stamp)), stamp - self.stamp
        if not (dt > 0 and self.gyro.follows_wheels and (felt := self.gyro.turn(self.stamp, stamp))):
            return Motion(step, dt, has_leapt=self._has_leapt)
        slipped_m = self._half_track_m * max(0.0, abs(wrap(felt[0] - step.yaw)) - SLIP_RPS * dt)
        return Motion(step, dt, *felt, slipped_m, self._has_leapt)

    def advance(self, stamp: float) -> Motion:
        """The motion up to `stamp`, which then becomes the start of the next."""
        motion = self.motion_to(stamp)
        if self._pose:
            self.gyro.hand_out(self.stamp, stamp, motion.step.yaw)
        if self.trail.latest:
            self.stamp, self._pose, self._has_leapt = stamp, self.trail.pose_at(stamp), False
        return motion
