"""Dead reckoning from one scan to the next, by the wheels and the gyro."""

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from courier.geometry import Array, Pose, wrap
from courier.readings import Imu, Odometry

MEMORY_S = 10.0
CLOCK_JUMP_S = 1.0  # a reading that is older than this is not late: the clock has been set back
CARRY_S = 0.2  # how far past the last reading a motion is carried on, and the longest gap in a gyro's readings
JUMP_M, TOP_SPEED_MPS, MAX_STEP_M = 3.0, 5.0, 50.0  # a longer step is odometry that has been reset
MAX_COORDINATE, MAX_RATE_RPS = 1e8, 35.0  # beyond these a reading is garbage

# Random walks, as the standard deviation gathered over one metre, radian or second.
SLIP_PER_METRE, SLIP_PER_RADIAN = 0.05, 0.05
WHEEL_YAW_PER_METRE, WHEEL_YAW_PER_RADIAN = 0.04, 0.08
GYRO_YAW_PER_SECOND, GYRO_YAW_PER_RADIAN, GYRO_BIAS_PER_SECOND = 0.002, 0.01, 5e-5
GYRO_BIAS_PRIOR, WHEEL_SCALE_PRIOR, WHEEL_SCALE_PER_METRE = 0.015, 0.04, 1e-3
BIAS_HOLDS_S = 30.0  # an error of the bias adds up over about this long, which a random walk must stand in for
DISAGREEMENT_SHARE = 0.3  # where the wheels and the gyro disagree, it is most likely the wheels that are wrong


class Motion(NamedTuple):
    step: Pose = Pose()
    variance_m: float = 0.0  # for each axis
    variance_rad: float = 0.0
    gyro_s: float = 0.0  # for how long the turn came from the gyro

    def then(self, other: "Motion") -> "Motion":
        return Motion(self.step.compose(other.step), *(a + b for a, b in zip(self[1:], other[1:], strict=True)))

    def backward(self) -> "Motion":
        """The same turn with the opposite travel."""
        return self._replace(step=Pose(-self.step.x, -self.step.y, self.step.yaw))


class Series:
    """Recent values by stamp. Unlike a `Trail` it keeps late ones: a scan with the same late stamp may need them."""

    def __init__(self) -> None:
        self.stamps: list[float] = []
        self._values: list[Array] = []

    def add(self, stamp: float, values: Array) -> None:
        if self.stamps and stamp < self.stamps[-1] - CLOCK_JUMP_S:
            self.stamps, self._values = [], []
        index = bisect_left(self.stamps, stamp)
        same = slice(index, index + (stamp in self.stamps[index : index + 1]))
        self.stamps[same], self._values[same] = [stamp], [values]
        while len(self.stamps) > 8 and self.stamps[1] < stamp - MEMORY_S:
            del self.stamps[0], self._values[0]

    def at(self, stamp: float) -> Array:
        if len(self.stamps) == 1 or stamp <= self.stamps[0]:
            return self._values[0]
        after = min(bisect_left(self.stamps, stamp), len(self.stamps) - 1)
        before = after - 1
        while stamp > self.stamps[-1] and before and self.stamps[-1] - self.stamps[before] < CARRY_S / 2:
            before -= 1  # two readings that are close together give no rate to carry on with
        share = (min(stamp, self.stamps[-1] + CARRY_S) - self.stamps[before]) / (
            self.stamps[after] - self.stamps[before]
        )
        return self._values[before] + share * (self._values[after] - self._values[before])


class Calibration:
    """One slowly changing error of a sensor, as a Kalman filter of a single number."""

    def __init__(self, value: float, sigma: float) -> None:
        self.value, self.variance = value, sigma**2

    def correct(self, error: float, variance: float, drift_variance: float) -> None:
        """`error` is a measure, with that `variance`, of how much too low the value is. A wild one is left out."""
        self.variance += drift_variance
        if error**2 < 4**2 * (self.variance + variance):
            gain = self.variance / (self.variance + variance)
            self.value, self.variance = self.value + gain * error, (1 - gain) * self.variance


class Reckoner:
    def __init__(self) -> None:
        self.odometry: Odometry | None = None  # the last to arrive
        self._wheels, self._gyro = Series(), Series()
        self._wheel_sums = np.zeros(
            3
        )  # of turn, which is not wrapped so that it can be interpolated, |turn| and travel
        self._imu: Imu | None = None
        self._gyro_sums = np.zeros(2)  # of angle and of time
        self._bias, self._scale = Calibration(0.0, GYRO_BIAS_PRIOR), Calibration(1.0, WHEEL_SCALE_PRIOR)
        self._mark: tuple[float, Array, Array] | None = None

    def observe(self, reading: Odometry | Imu) -> None:
        if isinstance(reading, Odometry):
            if all(abs(value) < MAX_COORDINATE for value in reading.pose):
                before, self.odometry = self.odometry.pose if self.odometry else Pose(), reading
                turn = wrap(reading.pose.yaw - before.yaw)
                self._wheel_sums += turn, abs(turn), before.distance(reading.pose)
                self._wheels.add(reading.stamp, np.array((reading.pose.x, reading.pose.y, *self._wheel_sums)))
        elif abs(reading.rate[2]) < MAX_RATE_RPS:
            dt = reading.stamp - self._imu.stamp if self._imu else math.inf
            if -CLOCK_JUMP_S < dt <= 0:
                return
            if 0 < dt < CARRY_S:
                self._gyro_sums = self._gyro_sums + np.array((reading.rate[2] * dt, dt))
            self._imu = reading
            self._gyro.add(reading.stamp, self._gyro_sums)

    @property
    def has_gyro(self) -> bool:
        return bool(self._imu and self.odometry and abs(self._imu.stamp - self.odometry.stamp) < CLOCK_JUMP_S)

    def covers(self, stamp: float) -> bool:
        return bool(self._wheels.stamps) and stamp <= self._wheels.stamps[-1]

    def ahead(self, stamp: float) -> Motion:
        """The motion from the last `advance` to `stamp`."""
        if self._mark is None:
            return Motion()
        (then, wheels_then, gyro_then), (_, wheels, gyro) = self._mark, self._sample(stamp)
        step, dt = Pose(*wheels_then[:3].tolist()).to(Pose(*wheels[:3].tolist())), stamp - then
        (turn, travel), (gyro_turn, gyro_s) = np.abs(wheels - wheels_then)[3:].tolist(), (gyro - gyro_then).tolist()
        if travel > min(JUMP_M + TOP_SPEED_MPS * abs(dt), MAX_STEP_M):
            return Motion(Pose(), 0.3**2, 0.3**2)
        step = Pose(self._scale.value * step.x, self._scale.value * step.y, step.yaw)
        slip = SLIP_PER_METRE**2 * travel + SLIP_PER_RADIAN**2 * turn
        if not (dt > 0 and math.isclose(gyro_s, dt, rel_tol=0.05)):
            return Motion(step, slip, WHEEL_YAW_PER_METRE**2 * travel + WHEEL_YAW_PER_RADIAN**2 * turn)
        extra = wrap(gyro_turn - self._bias.value * dt - step.yaw)
        if travel == turn == 0 and abs(extra) < 3 * GYRO_BIAS_PRIOR * dt:
            return Motion()
        variance = (GYRO_YAW_PER_SECOND**2 + self._bias.variance * BIAS_HOLDS_S) * dt + GYRO_YAW_PER_RADIAN**2 * turn
        bend = Pose(yaw=extra / 2)
        return Motion(bend.compose(step).compose(bend), slip, variance + (DISAGREEMENT_SHARE * extra) ** 2, dt)

    def advance(self, stamp: float) -> Motion:
        """The motion up to `stamp`, which then becomes the start of the next."""
        motion, before = self.ahead(stamp), self._mark
        self._mark = self._sample(stamp) if self.odometry else None
        if before and self._mark and motion == Motion():  # at rest, all that the gyro reads is its bias
            gyro_turn, gyro_s = (self._mark[2] - before[2]).tolist()
            self._learn_bias(gyro_turn - self._bias.value * gyro_s, 0.0, gyro_s)
        return motion

    def calibrate(self, reckoned: Motion, step: Pose, covariance: Array) -> None:
        """Learn the gyro's bias and the wheels' scale from the true `step`, where the lidar knew it far better."""
        if covariance[2, 2] < reckoned.variance_rad / 2:
            self._learn_bias(wrap(reckoned.step.yaw - step.yaw), covariance[2, 2], reckoned.gyro_s)
        travel_m = abs(reckoned.step.x)
        if travel_m > 0.3 and covariance[0, 0] < reckoned.variance_m / 4:
            error, variance = step.x / reckoned.step.x - 1, reckoned.variance_m / travel_m**2
            self._scale.correct(error, variance, WHEEL_SCALE_PER_METRE**2 * travel_m)

    def _learn_bias(self, excess_rad: float, variance_rad: float, gyro_s: float) -> None:
        if gyro_s > 0:
            variance = (variance_rad + GYRO_YAW_PER_SECOND**2 * gyro_s) / gyro_s**2
            self._bias.correct(excess_rad / gyro_s, variance, GYRO_BIAS_PER_SECOND**2 * gyro_s)

    def _sample(self, stamp: float) -> tuple[float, Array, Array]:
        gyro = self._gyro.at(stamp) if self._gyro.stamps else self._gyro_sums
        return stamp, self._wheels.at(stamp), gyro
