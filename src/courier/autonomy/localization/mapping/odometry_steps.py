"""The odometry's step from one scan to the next, with its variance, and calibrated by what the scans have shown."""

import math
from typing import NamedTuple

from courier.core.geometry import Array, Pose, wrap
from courier.core.motion.odometry import Motion, Odometer

MAX_STEP_M = 50.0  # after a longer one no submap could hold both ends
LOST_STEP_VARIANCE = 0.3**2  # of a step that the wheels have missed, in m² and in rad²

# Random walks, as the standard deviation gathered over one metre, radian or second.
SLIP_PER_METRE, SLIP_PER_RADIAN = 0.05, 0.05
WHEEL_YAW_PER_METRE, WHEEL_YAW_PER_RADIAN = 0.04, 0.08
GYRO_YAW_PER_SECOND, GYRO_YAW_PER_RADIAN, GYRO_BIAS_PER_SECOND = 0.002, 0.01, 5e-5
GYRO_BIAS_PRIOR, WHEEL_SCALE_PRIOR, WHEEL_SCALE_PER_METRE = 0.015, 0.04, 1e-3
BIAS_HOLDS_S = 30.0  # an error of the bias adds up over about this long, which a random walk must stand in for
DISAGREEMENT_SHARE = 0.3  # where the wheels and the gyro disagree, it is most likely the wheels that are wrong


class Prediction(NamedTuple):
    step: Pose = Pose()
    variance_m: float = 0.0  # for each axis
    variance_rad: float = 0.0
    gyro_s: float = 0.0  # for how long the turn came from the gyro

    def then(self, other: "Prediction") -> "Prediction":
        return Prediction(self.step.compose(other.step), *(a + b for a, b in zip(self[1:], other[1:], strict=True)))

    def backward(self) -> "Prediction":
        """The same turn with the opposite travel."""
        return self._replace(step=Pose(-self.step.x, -self.step.y, self.step.yaw))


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


class MotionModel:
    def __init__(self, odometer: Odometer) -> None:
        self.odometer = odometer
        self._bias, self._scale = Calibration(0.0, GYRO_BIAS_PRIOR), Calibration(1.0, WHEEL_SCALE_PRIOR)

    def ahead(self, stamp: float) -> Pose:
        """The step from the last `advance` to `stamp`."""
        return self._predict(self.odometer.motion_to(stamp)).step

    def advance(self, stamp: float) -> Prediction:
        prediction = self._predict(motion := self.odometer.advance(stamp))
        if motion.gyro_turn is not None and prediction == Prediction():  # at rest, all that the gyro reads is its bias
            self._learn_bias(motion.gyro_turn - self._bias.value * motion.dt, 0.0, motion.dt)
        return prediction

    def calibrate(self, predicted: Prediction, step: Pose, covariance: Array) -> None:
        """Learn the gyro's bias and the wheels' scale from the true `step`, where the lidar knew it far better."""
        if covariance[2, 2] < predicted.variance_rad / 2:
            self._learn_bias(wrap(predicted.step.yaw - step.yaw), covariance[2, 2], predicted.gyro_s)
        travel_m = abs(predicted.step.x)
        if travel_m > 0.3 and covariance[0, 0] < predicted.variance_m / 4:
            error, variance = step.x / predicted.step.x - 1, predicted.variance_m / travel_m**2
            self._scale.correct(error, variance, WHEEL_SCALE_PER_METRE**2 * travel_m)

    def _predict(self, motion: Motion) -> Prediction:
        travel, turn, dt = math.hypot(motion.step.x, motion.step.y), abs(motion.step.yaw), motion.dt
        if motion.has_leapt or travel > MAX_STEP_M:
            return Prediction(Pose(), LOST_STEP_VARIANCE, LOST_STEP_VARIANCE)
        step = motion.corrected(self._bias.value, wheel_scale=self._scale.value)
        slip = SLIP_PER_METRE**2 * travel + SLIP_PER_RADIAN**2 * turn
        if motion.gyro_turn is None:
            return Prediction(step, slip, WHEEL_YAW_PER_METRE**2 * travel + WHEEL_YAW_PER_RADIAN**2 * turn)
        extra = wrap(step.yaw - motion.step.yaw)
        if travel == turn == 0 and abs(extra) < 3 * GYRO_BIAS_PRIOR * dt:
            return Prediction()
        variance = (GYRO_YAW_PER_SECOND**2 + self._bias.variance * BIAS_HOLDS_S) * dt + GYRO_YAW_PER_RADIAN**2 * turn
        return Prediction(step, slip, variance + motion.gyro_variance + (DISAGREEMENT_SHARE * extra) ** 2, dt)

    def _learn_bias(self, excess_rad: float, variance_rad: float, gyro_s: float) -> None:
        if gyro_s > 0:
            variance = (variance_rad + GYRO_YAW_PER_SECOND**2 * gyro_s) / gyro_s**2
            self._bias.correct(excess_rad / gyro_s, variance, GYRO_BIAS_PER_SECOND**2 * gyro_s)
