"""A unicycle whose speed and turn rate ramp toward the command."""

import math
from typing import NamedTuple

import numpy as np

from courier.core.geometry import Array
from courier.core.kernels import inlined, kernel
from courier.core.profile import Limits


class Ramps(NamedTuple):
    """How fast the velocity can change: m/s², m/s² and rad/s²."""

    speed_up: float
    slow_down: float
    turn: float

    @classmethod
    def of(cls, limits: Limits) -> "Ramps":
        return cls(limits.acceleration_mps2, limits.deceleration_mps2, limits.turn_acceleration_rps2)


@inlined
def ramp(value: float, target: float, most_gain: float, most_loss: float) -> float:
    """`value` moved toward `target`, with separate bounds on growing and shrinking in size."""
    most = most_loss if (target - value) * value < 0 else most_gain
    return value + min(max(target - value, -most), most)


@kernel
def roll_out(start: Array, commands: Array, dt: float, ramps: Ramps) -> Array:
    """The states (x, y, yaw, v, w) from `start` on, as each command (v, w) is held for `dt` seconds."""
    states = np.empty((len(commands) + 1, 5))
    states[0] = start
    x, y, yaw, v, w = start[0], start[1], start[2], start[3], start[4]
    for step in range(len(commands)):
        next_v = ramp(v, commands[step, 0], ramps.speed_up * dt, ramps.slow_down * dt)
        next_w = ramp(w, commands[step, 1], ramps.turn * dt, ramps.turn * dt)
        travel, turn = (v + next_v) / 2 * dt, (w + next_w) / 2 * dt
        x, y = x + travel * math.cos(yaw + turn / 2), y + travel * math.sin(yaw + turn / 2)
        yaw, v, w = yaw + turn, next_v, next_w
        states[step + 1] = x, y, yaw, v, w
    return states
