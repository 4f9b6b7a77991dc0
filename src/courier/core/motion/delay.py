"""Measuring how late the base obeys, and allowing for it."""

import numpy as np

from courier.core.geometry import Array
from courier.core.kernels import kernel
from courier.core.motion.dynamics import Ramps, ramp, roll_out
from courier.core.motion.history import CommandLog
from courier.core.readings import Odometry

STEP_S = 0.025
MEMORY_S = 20.0


def states_until_obeyed(odometry: Odometry, sent: CommandLog, sent_at: float, delay_s: float, ramps: Ramps) -> Array:
    """The states (x, y, yaw, v, w) under the commands still on their way. A new one takes effect in the last."""
    pending = sent.sampled(odometry.stamp - delay_s, sent_at, STEP_S)
    return roll_out(np.array((*odometry.pose, *odometry.twist), float), pending, STEP_S, ramps)


class DelayEstimator:
    """Runs the motion model once for each possible delay, and believes the one that has matched the wheels best."""

    def __init__(self, ramps: Ramps, max_delay_s: float) -> None:
        self._ramps = ramps
        self._delays_s = np.arange(0.0, max_delay_s + 1.5 * STEP_S, STEP_S)
        self._models = np.zeros((len(self._delays_s), 2))
        self._errors = 1e-3 * np.abs(self._delays_s - max_delay_s / 2)  # until it has moved, guess the middle
        self._stamp = -np.inf

    @property
    def delay_s(self) -> float:
        return float(self._delays_s[self._errors.argmin()])

    def update(self, odometry: Odometry, sent: CommandLog) -> None:
        dt, self._stamp = odometry.stamp - self._stamp, odometry.stamp
        if not 0 < dt < 0.2:
            self._models[:] = odometry.twist
            return
        end = odometry.stamp - dt / 2 + STEP_S / 2
        commands = sent.sampled(end - len(self._delays_s) * STEP_S, end, STEP_S)
        _advance(self._models, self._errors, commands, *odometry.twist, dt, *self._ramps)


@kernel
def _advance(
    models: Array, errors: Array, commands: Array, v: float, w: float, dt: float, gain: float, loss: float, turn: float
) -> None:
    """Give each model the command that its delay brings now, and add up how far it is from the wheels' v and w."""
    for i, command in enumerate(commands[::-1]):
        models[i, 0] = ramp(models[i, 0], command[0], gain * dt, loss * dt)
        models[i, 1] = ramp(models[i, 1], command[1], turn * dt, turn * dt)
        errors[i] += (models[i, 0] - v) ** 2 + (models[i, 1] - w) ** 2 - errors[i] * dt / MEMORY_S
