"""Measuring how late the base obeys."""

import numpy as np

from courier.motion.dynamics import Ramps, ramp
from courier.motion.history import CommandLog
from courier.readings import Odometry

STEP_S = 0.025
MEMORY_S = 20.0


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
        ramps, end = self._ramps, odometry.stamp - dt / 2 + STEP_S / 2
        commands = sent.sampled(end - len(self._delays_s) * STEP_S, end, STEP_S)[::-1].tolist()
        self._models[:] = [
            (
                ramp(v, want_v, ramps.speed_up * dt, ramps.slow_down * dt),
                ramp(w, want_w, ramps.turn * dt, ramps.turn * dt),
            )
            for (v, w), (want_v, want_w) in zip(self._models.tolist(), commands, strict=True)
        ]
        self._errors += np.square(self._models - odometry.twist).sum(axis=1) - self._errors * dt / MEMORY_S
