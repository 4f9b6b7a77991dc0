"""Noticing that the wheels spin, from measured poses that keep falling behind them."""

import math

MEMORY_M = 0.5
SPINNING_SHARE = 0.3


class Slip:
    def __init__(self) -> None:
        self._rolled_m = 0.0  # since the last measurement, and negative in reverse
        self._left_over_m = 0.0
        self._share = 0.0  # of the recent travel, that did not happen

    def roll(self, ahead_m: float) -> None:
        self._rolled_m += ahead_m

    def is_spinning(self, ahead_m: float) -> bool:
        """`ahead_m` is how far ahead of the belief a measured pose lies. Call `settle` once that is fused."""
        if self._rolled_m:
            missing = min(max((self._left_over_m - ahead_m) / self._rolled_m, -1.0), 1.0)
            self._share += (missing - self._share) * -math.expm1(-abs(self._rolled_m) / MEMORY_M)
        return bool(self._rolled_m) and self._share > SPINNING_SHARE

    def settle(self, ahead_m: float) -> None:
        self._rolled_m, self._left_over_m = 0.0, ahead_m
