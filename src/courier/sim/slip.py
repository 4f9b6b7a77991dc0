"""Wheels that slip: the ground that they cover is not what their encoders count."""

import math

import numpy as np

from courier.sim.randomization import Conditions

WAVELENGTHS_M, WAVES = (4.0, 25.0), 3  # the ground's grip changes over a few metres


class Slip:
    def __init__(self, conditions: Conditions, track_m: float, rng: np.random.Generator) -> None:
        amplitude = math.sqrt(2 / WAVES)  # for a deviation of one. The mean is in `wheel_scale`
        self._creep, self._veer = amplitude * conditions.slip_share, amplitude * conditions.slip_rad_per_m * track_m / 2
        rates, phases = math.tau / rng.uniform(*WAVELENGTHS_M, (2, WAVES)), rng.uniform(0, math.tau, (2, WAVES))
        self._waves = np.dstack((rates, phases)).tolist()

    def grips(self, travelled_m: float) -> tuple[float, float]:
        """The share of its rolling that takes the left wheel along, and the right."""
        both, one = (sum(math.sin(rate * travelled_m + phase) for rate, phase in waves) for waves in self._waves)
        grip, veer = 1 + self._creep * both, self._veer * one
        return grip - veer, grip + veer
