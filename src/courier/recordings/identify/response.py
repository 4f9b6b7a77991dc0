"""A model of how a base's wheels answer its commands."""

import math
from typing import Any, NamedTuple

import numpy as np

from courier.core.geometry import Array
from courier.core.kernels import kernel
from courier.core.motion.dynamics import ramp

STEP_S = 0.005


class Response(NamedTuple):
    """After a delay, the speed and turn rate ramp toward the command, and the motors follow with a first-order lag.

    With `lag_first`, it is the motors' answer that the ramps limit, as when they run out of torque.
    """

    delay_s: float
    lag_s: float
    acceleration_mps2: float
    deceleration_mps2: float
    turn_acceleration_rps2: float
    speed_gain: float = 1.0  # of the command, that the wheels settle at
    turn_gain: float = 1.0
    top_mps: float = 10.0  # the base's own caps
    top_rps: float = 20.0
    lag_first: bool = False
    watchdog_s: float = math.inf

    def changed(self, values: dict[str, Any]) -> "Response":
        return self._replace(**values)

    def rolled(self, asked: Array, start: Array, stamps: Array) -> Array:
        """Rows of the travel and turn by each stamp, for a base that has the twist `start` as `asked` begins."""
        _, lag_s, speed_up, slow_down, turn, speed_gain, turn_gain, top_mps, top_rps, _, watchdog_s = map(float, self)
        times, v, w, ages_s = asked
        both = ages_s, watchdog_s, lag_s, self.lag_first
        travels = _follow(v, start[0], speed_gain, top_mps, speed_up, slow_down, *both)
        turns = _follow(w, start[1], turn_gain, top_rps, turn, turn, *both)
        return np.column_stack([np.interp(stamps - self.delay_s, times, sums) for sums in (travels, turns)])


def stepwise(commands: Array, until: float) -> Array:
    """Four rows: the time of each step of the model, and the speed, turn rate and age of the command in force."""
    times = commands[0, 0] + np.arange(0, until - commands[0, 0] + 2 * STEP_S, STEP_S)
    stamps, v, w = commands[np.searchsorted(commands[:, 0], times + STEP_S / 2) - 1].T
    return np.array((times, v, w, times - stamps))


@kernel
def _follow(
    asked: Array,
    speed: float,
    gain: float,
    top: float,
    speed_up: float,
    slow_down: float,
    ages_s: Array,
    watchdog_s: float,
    lag_s: float,
    lag_first: bool,
) -> Array:
    """The distance or angle covered before each step."""
    covered, setpoint = np.zeros(len(asked)), speed
    share = STEP_S / (lag_s + STEP_S)  # so that the mean lateness is exactly the lag, however short
    for step in range(len(asked) - 1):
        before, target = speed, min(max(gain * asked[step], -top), top) * (ages_s[step] <= watchdog_s)
        if lag_first:
            speed = ramp(speed, speed + share * (target - speed), speed_up * STEP_S, slow_down * STEP_S)
        else:
            setpoint = ramp(setpoint, target, speed_up * STEP_S, slow_down * STEP_S)
            speed += share * (setpoint - speed)
        if abs(speed) < 1e-12:  # left to decay, it would become a subnormal number, which is very slow
            speed = 0.0
        covered[step + 1] = covered[step] + (before + speed) / 2 * STEP_S
    return covered
