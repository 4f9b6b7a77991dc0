"""An extended Kalman filter for the pose, and for the sensor errors that would otherwise corrupt it."""

import math

import numpy as np

from courier.geometry import Array, Pose, wrap
from courier.settings import LocalizationSettings

X, Y, YAW, GYRO_BIAS, WHEEL_SCALE, DRIFT_X, DRIFT_Y = range(7)
POSE, DRIFT = slice(X, YAW + 1), slice(DRIFT_X, DRIFT_Y + 1)

# Random walks, as the standard deviation gathered over one metre, radian or second.
SLIP_PER_METRE = 0.02
GYRO_YAW_PER_SECOND, GYRO_YAW_PER_RADIAN = 0.002, 0.005
WHEEL_YAW_PER_METRE, WHEEL_YAW_PER_RADIAN = 0.03, 0.05
GYRO_BIAS_PER_SECOND, WHEEL_SCALE_PER_METRE = 5e-5, 3e-4
GYRO_BIAS_PRIOR, WHEEL_SCALE_PRIOR = 0.015, 0.04
GYRO_NOISE = 0.01


def moved(state: Array, step: Pose, dt: float, gyro_rate: float | None, drift_time_s: float) -> tuple[Array, Array]:
    """The state after the wheels report `step`, and its Jacobian. The gyro, if any, replaces the wheels' turn."""
    turn = step.yaw if gyro_rate is None else (gyro_rate - state[GYRO_BIAS]) * dt
    turn_by_bias = 0.0 if gyro_rate is None else -dt
    heading = state[YAW] + (turn - step.yaw) / 2  # the step already bends by half the wheels' turn
    cos, sin = math.cos(heading), math.sin(heading)
    east, north = cos * step.x - sin * step.y, sin * step.x + cos * step.y
    scale, memory = state[WHEEL_SCALE], math.exp(-dt / drift_time_s)

    after = state.copy()
    after[POSE] = state[X] + scale * east, state[Y] + scale * north, wrap(state[YAW] + turn)
    after[DRIFT] *= memory
    jacobian = np.eye(len(state))
    jacobian[X, YAW : WHEEL_SCALE + 1] = -scale * north, -scale * north * turn_by_bias / 2, east
    jacobian[Y, YAW : WHEEL_SCALE + 1] = scale * east, scale * east * turn_by_bias / 2, north
    jacobian[YAW, GYRO_BIAS] = turn_by_bias
    jacobian[DRIFT_X, DRIFT_X] = jacobian[DRIFT_Y, DRIFT_Y] = memory
    return after, jacobian


def expected_fix(state: Array, antenna: Array) -> tuple[Array, Array]:
    """What a GNSS antenna at `antenna` in the base frame should report, and its Jacobian."""
    arm = Pose(yaw=state[YAW]).rotate(antenna)
    jacobian = np.zeros((2, len(state)))
    jacobian[:, :2] = jacobian[:, DRIFT] = np.eye(2)
    jacobian[:, YAW] = -arm[1], arm[0]
    return state[:2] + arm + state[DRIFT], jacobian


class Ekf:
    def __init__(self, pose: Pose, covariance: Array, settings: LocalizationSettings) -> None:
        self._settings = settings
        self.state = np.array((*pose, 0.0, 1.0, 0.0, 0.0))
        priors = (0, 0, 0, GYRO_BIAS_PRIOR, WHEEL_SCALE_PRIOR, settings.gnss_drift_m, settings.gnss_drift_m)
        self.covariance = np.diag(np.square(priors))
        self.covariance[POSE, POSE] = covariance

    @property
    def pose(self) -> Pose:
        return Pose(*self.state[POSE].tolist())

    def predict(self, step: Pose, dt: float, gyro_rate: float | None) -> None:
        self.state, jacobian = moved(self.state, step, dt, gyro_rate, self._settings.gnss_drift_time_s)
        travel, turn = math.hypot(step.x, step.y), abs(step.yaw)
        if gyro_rate is None:
            yaw = WHEEL_YAW_PER_METRE**2 * travel + WHEEL_YAW_PER_RADIAN**2 * turn
        else:
            yaw = GYRO_YAW_PER_SECOND**2 * dt + GYRO_YAW_PER_RADIAN**2 * turn
        slip = SLIP_PER_METRE**2 * (travel + 0.01 * dt)  # a little even at rest, so that it never stops listening
        drift = self._settings.gnss_drift_m**2 * (1 - jacobian[DRIFT_X, DRIFT_X] ** 2)
        noise = (slip, slip, yaw, GYRO_BIAS_PER_SECOND**2 * dt, WHEEL_SCALE_PER_METRE**2 * travel, drift, drift)
        self.covariance = jacobian @ self.covariance @ jacobian.T + np.diag(noise)

    def shift(self, offset: Array) -> None:
        """Move the position, and doubt it again by as much. The GNSS drift was learned against the old one."""
        self.state[:2] += offset
        self.state[DRIFT] -= offset
        for part in (slice(X, Y + 1), DRIFT):
            self.covariance[part, part] += np.outer(offset, offset) / 4

    def fuse_rest(self, gyro_rate: float) -> None:
        """While the wheels stand still, all that the gyro reads is its bias."""
        jacobian = np.eye(len(self.state))[[GYRO_BIAS]]
        self._update(np.array((gyro_rate - self.state[GYRO_BIAS],)), jacobian, np.eye(1) * GYRO_NOISE**2, gate=3.0)

    def fuse_fix(self, position: Array, antenna: Array, sigma_m: float) -> bool:
        """Returns whether the fix was believable."""
        expected, jacobian = expected_fix(self.state, antenna)
        return self._update(position - expected, jacobian, np.eye(2) * sigma_m**2, gate=3.5)

    def fuse_pose(self, pose: Pose, information: Array) -> None:
        """Fuse a pose whose 3×3 information may be singular, as it is beside one straight wall."""
        strengths, directions = np.linalg.eigh(information)
        whiten = (directions * np.sqrt(strengths.clip(min=0))).T
        error = np.array((pose.x - self.state[X], pose.y - self.state[Y], wrap(pose.yaw - self.state[YAW])))
        self._update(whiten @ error, whiten @ np.eye(len(self.state))[POSE], np.eye(3), gate=np.inf)

    def _update(self, innovation: Array, jacobian: Array, noise: Array, gate: float) -> bool:
        """The Kalman update in Joseph form, unless the innovation is more than `gate` sigmas out."""
        shared = self.covariance @ jacobian.T
        precision = np.linalg.inv(jacobian @ shared + noise)
        if not innovation @ precision @ innovation < gate**2:
            return False
        gain = shared @ precision
        kept = np.eye(len(self.state)) - gain @ jacobian
        self.state = self.state + gain @ innovation
        self.state[YAW] = wrap(self.state[YAW])
        self.covariance = kept @ self.covariance @ kept.T + gain @ noise @ gain.T
        return True
