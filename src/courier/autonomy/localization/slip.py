"""Noticing faults of dead reckoning from corrections that keep pointing one way."""

import math

SLIP_MEMORY_M, SPINNING_SHARE = 0.5, 0.3
CRAB_MEMORY_M, CRABBING_RAD = 20.0, 0.1


class Slip:
    """Measured poses that keep falling behind the wheels show that they spin."""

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
            self._share += (missing - self._share) * -math.expm1(-abs(self._rolled_m) / SLIP_MEMORY_M)
        return bool(self._rolled_m) and self._share > SPINNING_SHARE

    def settle(self, ahead_m: float) -> None:
        self._rolled_m, self._left_over_m = 0.0, ahead_m


class Crab:
    """Fixes that keep pulling the robot to one side show that its heading is wrong, however sure of it it is."""

    def __init__(self) -> None:
        self._rolled_m = self._angle = 0.0

    def roll(self, ahead_m: float) -> None:
        self._rolled_m += ahead_m

    def pulled(self, left_m: float) -> float:
        """Note a correction. Returns the error of the heading once it is plain, and else zero."""
        rolled_m, self._rolled_m = self._rolled_m, 0.0
        if rolled_m:
            slope = min(max(left_m / rolled_m, -1.0), 1.0)
            self._angle += (slope - self._angle) * min(abs(rolled_m), 1.0) / CRAB_MEMORY_M
        if abs(angle := self._angle) < CRABBING_RAD:
            return 0.0
        self._angle = 0.0
        return angle
