"""The file format of `--randomize`: a range for each quantity that varies between simulated episodes."""

import re
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar, cast

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeFloat, field_validator

from courier.core.errors import InputError, suggestion
from courier.core.files import Stored, read_yaml, shipped_or_path, validate

WEATHER_NAMES = ("clear", "rain", "fog", "snow")
TIME_NAMES = ("day", "dawn", "dusk", "night")
_BEGINS_AT_HOUR = {0: "night", 6: "dawn", 7: "day", 18: "dusk", 19: "night"}

T = TypeVar("T")


def parse_weather(typed: str) -> str:
    if (name := typed.strip().lower()) not in WEATHER_NAMES:
        raise InputError(f"There is no weather '{typed}'.{suggestion(name, WEATHER_NAMES)}")
    return name


def parse_time(typed: str) -> str:
    """A name, or the time on a clock at an equinox."""
    name = typed.strip().lower()
    if clock := re.fullmatch(r"([01]?\d|2[0-3])(?:[:.][0-5]\d)?", name):
        return _BEGINS_AT_HOUR[max(hour for hour in _BEGINS_AT_HOUR if hour <= int(clock[1]))]
    if name not in TIME_NAMES:
        raise InputError(f"There is no time of day '{typed}': give {', '.join(TIME_NAMES)}, or a time such as 21:30.")
    return name


def _ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("a range is [lowest, highest]")
    return bounds


Range = Annotated[
    tuple[NonNegativeFloat, NonNegativeFloat],
    BeforeValidator(lambda given: given if isinstance(given, list | tuple) else (given, given)),
    AfterValidator(_ordered),
]


def _unless_given(value: float) -> Any:
    """For a run's saved ranges that lack the key. It is the value with which such a run was made."""
    return Field(default=value, validate_default=True)


class Quantities(Stored, Generic[T]):
    """Everything that varies between episodes. `config/randomization/default.yaml` says what each means."""

    friction: T
    mass_scale: T
    payload_share: T
    wheel_scale: T
    wheel_mismatch: T
    motor_scale: T
    command_delay_s: T
    motor_lag_s: T = _unless_given(0.0)
    turn_scale: T = _unless_given(1.0)
    slip_share: T = _unless_given(0.0)
    slip_rad_per_m: T = _unless_given(0.0)
    sensor_delay_s: T = _unless_given(0.0)
    stalls_per_minute: T = _unless_given(0.0)
    stall_s: T = _unless_given(0.0)
    lidar_noise_m: T
    lidar_dropout: T
    lidar_range_m: T
    lidar_rolls: bool = False
    lidar_mixed_share: T = _unless_given(0.0)
    lidar_stray_share: T = _unless_given(0.0)
    dark_share: T = _unless_given(0.0)
    glass_share: T = _unless_given(0.0)
    depth_noise_per_m: T = _unless_given(0.002)  # with none, bare ground would look like a frozen picture
    depth_hole_share: T = _unless_given(0.0)
    depth_askew_deg: T = _unless_given(0.0)
    gyro_bias_rps: T
    gyro_noise_rps: T
    gnss_drift_m: T
    gnss_drift_time_s: T = _unless_given(60.0)
    gnss_multipath_m: T
    gnss_outage_share: T
    start_error_m: T
    start_error_deg: T
    wall_offset_m: T
    clutter_per_100m: T
    unscanned_per_100m: T = _unless_given(0.0)
    drop_share: T = _unless_given(0.0)
    kerb_m: T = _unless_given(0.0)
    lip_m: T = _unless_given(0.0)
    land_scale: T = _unless_given(1.0)
    people: T
    ground_per_person_m2: T = _unless_given(0.0)
    ignoring_share: T
    oblivious_share: T = _unless_given(1.0)
    runner_share: T = _unless_given(0.0)
    child_share: T = _unless_given(0.0)
    texture_contrast: T
    brightness: T
    vehicles_per_minute: T = _unless_given(6.0)
    visibility_m: T = _unless_given(1000.0)
    forecast_scale: T = _unless_given(1.0)
    assists: bool = True
    free_wait_s: T = _unless_given(60.0)
    weather: Annotated[str, AfterValidator(parse_weather)] = "clear"
    time: Annotated[str, AfterValidator(parse_time)] = "day"

    @field_validator("slip_share", "slip_rad_per_m")
    @classmethod
    def _grips_at_all(cls, slip: T) -> T:
        if np.any(np.greater(cast(float, slip), 0.15)):
            raise ValueError("the most is 0.15")
        return slip

    @field_validator("depth_hole_share", "drop_share", "kerb_m", "lip_m")
    @classmethod
    def _at_most_one(cls, value: T) -> T:
        if np.any(np.greater(cast(float, value), 1)):
            raise ValueError("the most is 1")
        return value

    @field_validator("turn_scale")
    @classmethod
    def _turns_at_all(cls, scale: T) -> T:
        if np.any(np.less(cast(float, scale), 0.1)):
            raise ValueError("the least is 0.1")
        return scale


Ranges = Quantities[Range]


def load_ranges(name: str | Path = "default") -> Ranges:
    path = shipped_or_path(name, "config/randomization", "randomization level")
    usual = read_yaml(shipped_or_path("default", "config/randomization", "randomization level"))
    return validate(Ranges, usual | read_yaml(path), path)
