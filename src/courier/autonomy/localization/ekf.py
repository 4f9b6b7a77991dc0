"""An extended Kalman filter for the pose, and for the sensor errors that would otherwise corrupt it."""

import math
from typing import NamedTuple

import numpy as np

from courier.autonomy.localization.kalman import Gaussian
from courier.core.geometry import Array, Pose, wrap
from courier.core.motion.odometry import Motion

X, Y, YAW, DRIFT_X, DRIFT_Y, GYRO_BIAS, GYRO_SCALE, WHEEL_SCALE, FIX_LAG, COMPASS_OFFSET, DISTURBANCE = range(11)
SIZE = 15
POSITION, POSE, DRIFT, PLACE = slice(YAW), slice(DRIFT_X), slice(DRIFT_X, GYRO_BIAS), slice(GYRO_BIAS)
CALIBRATION = slice(GYRO_BIAS, FIX_LAG)
DEVIATION = slice(DISTURBANCE + 1, SIZE)  # the robot's own iron bends the compass by the heading's first two harmonics

# Random walks, as the standard deviation gathered over one metre, radian or second.
POSITION_PER_METRE, POSITION_PER_METRE_SLIPPED = 0.02, 0.3
GYRO_YAW_PER_SECOND, GYRO_YAW_PER_RADIAN = 0.002, 0.005
WHEEL_YAW_PER_METRE, WHEEL_YAW_PER_RADIAN = 0.03, 0.05
GYRO_BIAS_PER_SECOND, WHEEL_SCALE_PER_METRE, COMPASS_OFFSET_PER_SECOND = 5e-5, 3e-4, 1e-3

GYRO_BIAS_PRIOR, GYRO_SCALE_PRIOR, WHEEL_SCALE_PRIOR = 0.015, 0.02, 0.05
FIX_LAG_PRIOR_S, DEVIATION_PRIOR = 0.5, (0.2, 0.2, 0.05, 0.05)
DISTURBANCE_RAD, DISTURBANCE_TIME_S = 0.1, 10.0  # of the magnetic field, by what the robot passes
UNKNOWN_M = 1e4
REST_GATE, BLAME_S = 4.0, 20.0
COMPASS_NOISE, COMPASS_KNEE, COMPASS_GATE_RAD = 0.04, 2.0, 0.8


class Drift(NamedTuple):
    """The slowly wandering error of a GNSS receiver: its size on each axis, and how long it takes to change."""

    size_m: float
    time_s: float

    def over(self, dt: float) -> tuple[float, float]:
        """The share of it that is left after `dt`, and the variance of what is new."""
        memory = math.exp(-dt / self.time_s)
        return memory, self.size_m**2 * (1 - memory**2)


def moved(state: Array, motion: Motion, drift: Drift) -> tuple[Array, Array]:
    """The state after a motion, and its Jacobian. The gyro, if any, replaces the wheels' turn."""
    dt, values = motion.dt, state.tolist()
    step, scale = motion.corrected(values[GYRO_BIAS], values[GYRO_SCALE]), values[WHEEL_SCALE]
    east, north, _ = Pose(yaw=values[YAW]).compose(step)
    by_bias, by_scale = 0.0, 0.0
    if motion.gyro_turn is not None:
        by_bias, by_scale = -values[GYRO_SCALE] * dt, motion.gyro_turn - values[GYRO_BIAS] * dt

    memories = np.ones(SIZE)
    memories[DRIFT], memories[DISTURBANCE] = drift.over(dt)[0], math.exp(-dt / DISTURBANCE_TIME_S)
    after, jacobian = state * memories, np.diag(memories)
    after[POSE] = values[X] + scale * east, values[Y] + scale * north, wrap(values[YAW] + step.yaw)
    jacobian[POSITION, YAW] = -scale * north, scale * east
    by_turn = np.array((-scale * north / 2, scale * east / 2, 1.0))
    jacobian[POSE, GYRO_BIAS], jacobian[POSE, GYRO_SCALE] = by_turn * by_bias, by_turn * by_scale
    jacobian[POSITION, WHEEL_SCALE] = east, north
    return after, jacobian


def expected_fix(state: Array, antenna: Array, speed_mps: float) -> tuple[Array, Array]:
    """What a GNSS antenna at `antenna` in the base frame should report, and its Jacobian.

    A receiver smooths its track and stamps it late, so a fix trails the robot by a lag.
    """
    cos, sin = math.cos(state[YAW]), math.sin(state[YAW])
    ahead, left = antenna[0] - speed_mps * state[FIX_LAG], antenna[1]
    east, north = cos * ahead - sin * left, sin * ahead + cos * left
    jacobian = np.zeros((2, SIZE))
    jacobian[:, PLACE] = (1, 0, -north, 1, 0), (0, 1, east, 0, 1)
    jacobian[:, FIX_LAG] = -speed_mps * cos, -speed_mps * sin
    return state[POSITION] + state[DRIFT] + (east, north), jacobian


def expected_heading(state: Array, reading: float) -> tuple[Array, Array]:
    """What the compass should read, and its Jacobian. As on a ship's card, the deviation goes by the reading."""
    jacobian = np.zeros((1, SIZE))
    jacobian[0, [YAW, COMPASS_OFFSET, DISTURBANCE]] = 1.0
    jacobian[0, DEVIATION] = math.sin(reading), math.cos(reading), math.sin(2 * reading), math.cos(2 * reading)
    return jacobian @ state, jacobian


class Ekf(Gaussian):
    def __init__(self, drift: Drift) -> None:
        """It starts at the origin, and is sure of that until it is placed."""
        sigmas = np.zeros(SIZE)
        sigmas[DRIFT], sigmas[DISTURBANCE], sigmas[DEVIATION] = drift.size_m, DISTURBANCE_RAD, DEVIATION_PRIOR
        sigmas[FIX_LAG] = FIX_LAG_PRIOR_S
        super().__init__(np.zeros(SIZE), np.diag(sigmas**2))
        self.recalibrate()
        self.knows_compass = False

    @property
    def pose(self) -> Pose:
        x, y, yaw = self.state[POSE].tolist()
        return Pose(x, y, wrap(yaw))

    def place(self, place: Gaussian) -> None:
        """Replace the pose and the GNSS drift. What it has learned of the gyro and the wheels stays."""
        self.state[PLACE] = place.state
        self.forget(PLACE, place.covariance)
        self.knows_compass = False

    def release(self, position: Array, drift: Drift) -> None:
        """Know nothing more of the position and the GNSS drift, so that the next fix sets them."""
        self.state[POSITION], self.state[DRIFT] = position, 0.0
        self.forget(POSITION, UNKNOWN_M**2 * np.eye(2))
        self.forget(DRIFT, drift.size_m**2 * np.eye(2))

    def recalibrate(self) -> None:
        """Forget what it has learned of the gyro and the wheels."""
        self.state[CALIBRATION] = 0.0, 1.0, 1.0
        self.forget(CALIBRATION, np.diag((GYRO_BIAS_PRIOR, GYRO_SCALE_PRIOR, WHEEL_SCALE_PRIOR)) ** 2)

    def doubt_heading(self, angle: float) -> None:
        """The heading has proved to be out by about this much, and the gyro's bias may have taken the blame."""
        self.covariance[YAW, YAW] += angle**2
        self.covariance[GYRO_BIAS, GYRO_BIAS] += (angle / BLAME_S) ** 2

    def predict(self, motion: Motion, drift: Drift) -> None:
        self.state, jacobian = moved(self.state, motion, drift)
        travel, turn, dt = math.hypot(motion.step.x, motion.step.y), abs(motion.step.yaw), motion.dt
        if motion.gyro_turn is None:
            yaw = WHEEL_YAW_PER_METRE**2 * travel + WHEEL_YAW_PER_RADIAN**2 * turn
        else:
            yaw = GYRO_YAW_PER_SECOND**2 * dt + GYRO_YAW_PER_RADIAN**2 * turn + motion.gyro_variance
        position = (
            POSITION_PER_METRE**2 * (travel + 0.01 * dt)  # a little even at rest, so that it never stops listening
            + POSITION_PER_METRE_SLIPPED**2 * motion.slipped_m
            + motion.gyro_variance * travel**2
        )
        noise = np.zeros(SIZE)
        noise[POSE], noise[DRIFT] = (position, position, yaw), drift.over(dt)[1]
        noise[GYRO_BIAS], noise[WHEEL_SCALE] = GYRO_BIAS_PER_SECOND**2 * dt, WHEEL_SCALE_PER_METRE**2 * travel
        noise[COMPASS_OFFSET] = COMPASS_OFFSET_PER_SECOND**2 * dt
        noise[DISTURBANCE] = DISTURBANCE_RAD**2 * (1 - jacobian[DISTURBANCE, DISTURBANCE] ** 2)
        self.covariance = jacobian @ self.covariance @ jacobian.T + np.diag(noise)

    def shift(self, offset: Array) -> None:
        """Move the position, and doubt it again by as much. The GNSS drift was learned against the old one."""
        self.state[POSITION] += offset
        self.state[DRIFT] -= offset
        for part in (POSITION, DRIFT):
            self.covariance[part, part] += np.outer(offset, offset) / 4

    def fuse_rest(self, gyro_turn: float, dt: float) -> None:
        """While the wheels stand still, all that the gyro reads is its bias."""
        error, variance = gyro_turn / dt - self.state[GYRO_BIAS], GYRO_YAW_PER_SECOND**2 / dt
        if error**2 < REST_GATE**2 * (self.covariance[GYRO_BIAS, GYRO_BIAS] + variance):
            self.correct(np.array((error,)), np.eye(1, SIZE, GYRO_BIAS), variance)

    def fuse_heading(self, reading: float) -> bool:
        """Returns whether the reading was believable. The compass may count from any direction."""
        expected, jacobian = expected_heading(self.state, reading)
        error = wrap(reading - expected[0])
        if not self.knows_compass:
            self.state[COMPASS_OFFSET] += error
            self.forget(slice(COMPASS_OFFSET, COMPASS_OFFSET + 1), math.pi**2)
            self.knows_compass, error = True, 0.0
        spread = (jacobian @ self.covariance @ jacobian.T).item()
        if abs(error) > COMPASS_GATE_RAD + 3 * math.sqrt(spread):
            return False
        self.correct(np.array((error,)), jacobian, max(COMPASS_NOISE**2, (error / COMPASS_KNEE) ** 2 - spread))
        return True

    def fuse_pose(self, pose: Pose, information: Array) -> None:
        """Fuse a pose whose 3×3 information may be singular, as it is beside one straight wall."""
        strengths, directions = np.linalg.eigh(information)
        whiten = (directions * np.sqrt(strengths.clip(min=0))).T
        error = np.array((pose.x - self.state[X], pose.y - self.state[Y], wrap(pose.yaw - self.state[YAW])))
        self.correct(whiten @ error, whiten @ np.eye(3, SIZE), 1.0)
