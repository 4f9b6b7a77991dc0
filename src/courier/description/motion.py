"""The limits and the brakes of a described robot. Nav2's limits are wishes, so they can only lower a guess."""

from typing import Any

from courier.description.notes import Notes
from courier.description.parameters import Given, Parameters

BRAKING_MPS2, OF_THE_RAMP = 0.5, 0.8  # less than any base that we know of; and of the gentlest ramp that it is given
DELAY_S, MARGIN_M = 0.4, 0.05

# For each limit: its names in DWB, MPPI, the other controllers and ros2_control; its list and place in the velocity
# smoother; what is assumed without any; and the most that is believed.
LIMITS = {
    "speed_mps": (
        "max_vel_x vx_max desired_linear_vel v_linear_max linear.x.max_velocity",
        "max_velocity",
        0,
        0.3,
        3.0,
    ),
    "reverse_mps": ("min_vel_x vx_min max_vel_x_backwards linear.x.min_velocity", "min_velocity", 0, 0.1, 1.0),
    "turn_rate_rps": ("max_vel_theta wz_max v_angular_max angular.z.max_velocity", "max_velocity", 2, 0.8, 2.0),
    "acceleration_mps2": ("acc_lim_x ax_max linear.x.max_acceleration", "max_accel", 0, 1.0, 2.0),
    "deceleration_mps2": (
        "decel_lim_x ax_min linear.x.min_acceleration linear.x.max_deceleration",
        "max_decel",
        0,
        0.7,
        2.0,
    ),
    "turn_acceleration_rps2": (
        "acc_lim_theta decel_lim_theta az_max max_angular_accel angular.z.max_acceleration",
        "max_accel",
        2,
        1.5,
        3.2,
    ),
}


def limits_of(parameters: Parameters, notes: Notes) -> dict[str, float]:
    """Each is the lowest that anything states."""
    limits = {}
    for key, (names, smoothed, index, assumed, most) in LIMITS.items():
        stated = [*parameters.numbers(names), *parameters.numbers(smoothed, index)]
        sizes = [(_size(key, value, given), given) for value, given in stated]
        # In ros2_control a zero stands for a limit that is not set.
        if sizes := [
            (size, given) for size, given in sizes if size or (key == "reverse_mps" and "linear" not in given.name)
        ]:
            size, given = min(sizes, key=lambda pair: pair[0])
            limits[key] = min(size, most)
            notes.took.append(
                f"limits.{key} {limits[key]:g} from {given}" + f", cut down from {size:g}" * (size > most)
            )
        else:
            limits[key] = assumed
            notes.assumed.append(f"limits.{key} {assumed:g}")
    return limits


def _size(key: str, value: float, given: Given) -> float:
    is_least_forward = key == "reverse_mps" and value > 0 and "backwards" not in given.name
    return 0.0 if is_least_forward else abs(value)


def envelope_of(limits: dict[str, float], parameters: Parameters, notes: Notes) -> dict[str, Any]:
    ramps = [
        limits["deceleration_mps2"],
        *(abs(value) for value, _ in parameters.numbers("linear.x.max_acceleration") if value),
    ]
    braking_mps2 = round(min(BRAKING_MPS2, OF_THE_RAMP * min(ramps)), 3)
    notes.assumed.append(
        f"weak brakes of {braking_mps2:g} m/s² that answer after {DELAY_S:g} s. No file shows how it really stops, "
        "and `courier identify` measures that"
    )
    timeout_s, given = max(parameters.numbers("cmd_vel_timeout"), default=(0.0, None), key=lambda pair: pair[0])
    if has_watchdog := 0 < timeout_s <= 10:
        notes.took.append(f"envelope.watchdog_s {timeout_s:g} from {given}")
    else:
        notes.assumed.append("that the base has no watchdog, and keeps its last command for ever")
    margin_m = max([MARGIN_M, *(value for value, _ in parameters.numbers("footprint_padding"))])
    brakes = {"braking_mps2": braking_mps2, "min_friction": 0.4, "max_delay_s": DELAY_S}
    return brakes | {"margin_m": margin_m, "watchdog_s": timeout_s if has_watchdog else None}
