"""Wheels that slip: the ground that they cover is not what their encoders count."""

import math

import numpy as np

from courier.core.body import Body
from courier.sim.randomization import Conditions

WAVELENGTHS_M, WAVES = (4.0, 25.0), 3  # the ground's grip changes over a few metres
SCRUB_SHARE = 0.15  # by which the ground changes a skid steer's scrub. It is assumed


class Slip:
    def __init__(self, conditions: Conditions, body: Body, rng: np.random.Generator) -> None:
        amplitude = math.sqrt(2 / WAVES)  # for a deviation of one. The mean is in `wheel_scale`
        self._creep, self._veer = (
            amplitude * conditions.slip_share,
            amplitude * conditions.slip_rad_per_m * body.wheel_track_m / 2,
        )
        self._scrubbed = 1 - body.wheel_track_m / body.turning_track_m
        self._scrub_doubt = amplitude * SCRUB_SHARE * bool(conditions.slip_share)
        rates, phases = math.tau / rng.uniform(*WAVELENGTHS_M, (2, WAVES)), rng.uniform(0, math.tau, (2, WAVES))
        self._waves = np.dstack((rates, phases)).tolist()

    def at(self, travelled_m: float) -> tuple[tuple[float, float], float]:
        """The share of its rolling that takes each wheel along, and the share of their difference that turns it."""
        both, one = (sum(math.sin(rate * travelled_m + phase) for rate, phase in waves) for waves in self._waves)
        grip, veer = 1 + self._creep * both, self._veer * one
        return (grip - veer, grip + veer), max(1 - self._scrubbed * (1 + self._scrub_doubt * both), 0.1)
