"""Following GNSS while the heading is unknown, until driving has shown it."""

import math

import numpy as np

from courier.autonomy.localization.ekf import Drift
from courier.autonomy.localization.kalman import Gaussian
from courier.core.geometry import Array, Pose

POSITION, FACING, DRIFT = slice(0, 2), slice(2, 4), slice(4, 6)
ANY_HEADING = math.pi**2 / 3  # the variance of an angle drawn evenly
FACING_PER_METRE = 0.02
FOUND_RAD, FOUND_LENGTH = 0.25, 0.6


def transition(step: Pose, memory: float) -> Array:
    """The matrix that takes the state through a step, in which the drift fades to the share `memory`."""
    cos, sin = math.cos(step.yaw), math.sin(step.yaw)
    matrix = np.diag((1.0, 1.0, 0.0, 0.0, memory, memory))
    matrix[:4, FACING] = (step.x, -step.y), (step.y, step.x), (cos, -sin), (sin, cos)
    return matrix


def expected_fix(state: Array, antenna: Array) -> tuple[Array, Array]:
    ahead, left = antenna
    jacobian = np.array(((1, 0, ahead, -left, 1, 0), (0, 1, left, ahead, 0, 1)))
    return jacobian @ state, jacobian


def with_yaw(state: Array) -> tuple[Array, Array]:
    """The state with an angle in place of the facing vector, and its Jacobian."""
    x, y, cos, sin, *drift = state
    jacobian = np.delete(np.eye(6), 3, axis=0)
    jacobian[2, FACING] = np.array((-sin, cos)) / (cos**2 + sin**2)
    return np.array((x, y, math.atan2(sin, cos), *drift)), jacobian


class HeadingInitializer(Gaussian):
    """The position, the vector that the robot faces along, and the GNSS drift.

    An EKF needs a fair guess at the yaw. In this state motion and fixes are both linear, so no guess is needed.
    A compass cannot supply one, since its offset is unknown.
    """

    def __init__(self, pose: Pose, covariance: Array, drift: Drift) -> None:
        """`covariance` is the position's. The yaw only stands in until there is a better one."""
        facing = 1e-3 * math.cos(pose.yaw), 1e-3 * math.sin(pose.yaw)
        variances = 0, 0, 0.5, 0.5, drift.size_m**2, drift.size_m**2
        super().__init__(np.array((pose.x, pose.y, *facing, 0.0, 0.0)), np.diag(variances))
        self.covariance[POSITION, POSITION] = covariance

    @property
    def pose(self) -> Pose:
        x, y, cos, sin = self.state[:4].tolist()
        return Pose(x, y, math.atan2(sin, cos))

    @property
    def pose_covariance(self) -> Array:
        covariance = np.diag((0.0, 0.0, ANY_HEADING))
        covariance[POSITION, POSITION] = self.covariance[POSITION, POSITION]
        return covariance

    def predict(self, step: Pose, dt: float, drift: Drift) -> None:
        memory, fresh = drift.over(dt)
        matrix, wander = transition(step, memory), FACING_PER_METRE**2 * math.hypot(step.x, step.y)
        self.state = matrix @ self.state
        self.covariance = matrix @ self.covariance @ matrix.T + np.diag((*[wander] * 4, fresh, fresh))

    def found(self) -> Gaussian | None:
        """The pose and the drift, once the heading is known well enough for an EKF to go on from."""
        if math.hypot(*self.state[FACING]) < FOUND_LENGTH:  # the fixes have not moved as far as the wheels
            return None
        state, jacobian = with_yaw(self.state)
        covariance = jacobian @ self.covariance @ jacobian.T
        return Gaussian(state, covariance) if covariance[2, 2] < FOUND_RAD**2 else None
