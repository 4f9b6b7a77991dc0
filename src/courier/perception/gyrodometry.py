"""Odometry that does not turn with the wheels when they slip (Borenstein and Feng, 1996)."""

import math

from courier.geometry import Pose
from courier.motion.history import Trail
from courier.readings import Imu, Odometry

SLIP_RPS = 0.04  # the gyro is believed only where it disagrees by more than its own bias could
GYRO_TIMEOUT_S = 0.1


class Gyrodometry:
    """Two degrees of slip would make a wall five metres off seem to walk. In this steady frame it stays put."""

    def __init__(self) -> None:
        self.wheels, self.steady = Trail(), Trail()
        self._gyro: Imu | None = None
        self._waiting: Odometry | None = None  # for the gyro reading of the same instant

    def observe(self, reading: Odometry | Imu) -> None:
        if isinstance(reading, Odometry):
            self._advance()
            self._waiting = reading
        elif math.isfinite(reading.rate[2]):
            self._gyro = reading

    def poses_at(self, stamp: float) -> tuple[Pose, Pose] | None:
        """The robot's pose in the steady frame, and in the odom frame."""
        self._advance()
        return (self.steady.pose_at(stamp), self.wheels.pose_at(stamp)) if self.wheels.latest else None

    def _advance(self) -> None:
        odometry, self._waiting = self._waiting, None
        before, steady_before = self.wheels.latest, self.steady.latest
        if odometry is None:
            return
        self.wheels.add(odometry)
        if self.wheels.latest is not odometry:
            return
        if not (before and steady_before):
            self.steady.add(odometry)
            return
        step, dt = before.pose.to(odometry.pose), odometry.stamp - before.stamp
        if self._gyro and abs(self._gyro.stamp - odometry.stamp) < GYRO_TIMEOUT_S and 0 < dt < GYRO_TIMEOUT_S:
            slipping = abs(self._gyro.rate[2] - step.yaw / dt) > SLIP_RPS
            step = Pose(step.x, step.y, self._gyro.rate[2] * dt) if slipping else step
        self.steady.add(Odometry(odometry.stamp, steady_before.pose.compose(step), odometry.twist))
