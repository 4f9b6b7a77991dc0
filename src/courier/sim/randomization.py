"""Domain randomization: one seeded draw from the ranges."""

import zlib
from typing import Any

import numpy as np

from courier.core.ranges import Quantities, Ranges
from courier.sim.weather import TIMES, WEATHERS

Conditions = Quantities[float]


def stream(seed: int, purpose: str) -> np.random.Generator:
    """Random numbers for one purpose, so that drawing more for one does not change the others."""
    return np.random.default_rng((seed, zlib.crc32(purpose.encode())))


def draw_conditions(ranges: Ranges, seed: int) -> Conditions:
    drawn: dict[str, Any] = {
        name: stream(seed, name).uniform(*given) if isinstance(given, tuple) else given for name, given in ranges
    }
    weather, light = WEATHERS[ranges.weather], TIMES[ranges.time]
    for name, bounds in (("friction", weather.friction), ("visibility_m", weather.visibility_m)):
        if bounds:
            drawn[name] = min(drawn[name], stream(seed, f"weather {name}").uniform(*bounds))
    drawn["lidar_dropout"] += weather.lidar_dropout + light.lidar_dropout
    drawn["lidar_noise_m"] += weather.lidar_noise_m
    drawn["brightness"] *= weather.brightness * light.brightness
    return Conditions(**drawn)


def in_disc(rng: np.random.Generator, radius: float) -> np.ndarray:
    """A point drawn evenly from a disc about the origin."""
    bearing = rng.uniform(0, 2 * np.pi)
    return radius * np.sqrt(rng.random()) * np.array((np.cos(bearing), np.sin(bearing)))
