"""Domain randomization: ranges from `config/randomization`, and one seeded draw from them."""

import zlib
from pathlib import Path
from typing import Annotated, Generic, TypeVar, cast

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeFloat, field_validator

from courier.files import Stored, read_yaml, shipped_or_path, validate

T = TypeVar("T")


def _ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("a range is [lowest, highest]")
    return bounds


Range = Annotated[
    tuple[NonNegativeFloat, NonNegativeFloat],
    BeforeValidator(lambda given: given if isinstance(given, list | tuple) else (given, given)),
    AfterValidator(_ordered),
]


class Quantities(Stored, Generic[T]):
    """Everything that varies between episodes. `config/randomization/default.yaml` says what each means."""

    friction: T
    mass_scale: T
    payload_share: T
    wheel_scale: T
    wheel_mismatch: T
    motor_scale: T
    command_delay_s: T
    motor_lag_s: T = Field(default=cast(T, 0.0), validate_default=True)
    turn_scale: T = Field(default=cast(T, 1.0), validate_default=True)
    lidar_noise_m: T
    lidar_dropout: T
    lidar_range_m: T
    gyro_bias_rps: T
    gyro_noise_rps: T
    gnss_drift_m: T
    gnss_multipath_m: T
    gnss_outage_share: T
    start_error_m: T
    start_error_deg: T
    wall_offset_m: T
    clutter_per_100m: T
    people: T
    ignoring_share: T
    texture_contrast: T
    brightness: T

    @field_validator("turn_scale")
    @classmethod
    def _turns_at_all(cls, scale: T) -> T:
        if np.any(np.less(cast(float, scale), 0.1)):
            raise ValueError("the least is 0.1")
        return scale


Ranges = Quantities[Range]
Conditions = Quantities[float]


def load_ranges(name: str | Path = "default") -> Ranges:
    path = shipped_or_path(name, "config/randomization", "randomization level")
    return validate(Ranges, read_yaml(path), path)


def stream(seed: int, purpose: str) -> np.random.Generator:
    """Random numbers for one purpose, so that drawing more for one does not change the others."""
    return np.random.default_rng((seed, zlib.crc32(purpose.encode())))


def draw_conditions(ranges: Ranges, seed: int) -> Conditions:
    return Conditions(**{name: stream(seed, name).uniform(*bounds) for name, bounds in ranges if name != "format"})


def in_disc(rng: np.random.Generator, radius: float) -> np.ndarray:
    """A point drawn evenly from a disc about the origin."""
    bearing = rng.uniform(0, 2 * np.pi)
    return radius * np.sqrt(rng.random()) * np.array((np.cos(bearing), np.sin(bearing)))
