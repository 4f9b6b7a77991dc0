"""Noticing that the operator keeps asking for what the help is not giving."""

import math

from courier.core.geometry import Twist

STEERING_RPS = 0.15  # less than this counts as straight on
MOST_WITHHELD_RAD, MOST_WITHHELD_M = 0.5, 1.0
MOST_OPPOSED_S, OPPOSED_RPS = 1.5, 0.05  # however gently the operator steers


class OverrideDetector:
    """Help may take only so much from an input that is held: forward or back, and left, right or straight on."""

    def __init__(self) -> None:
        self._held = (0.0, 0.0)
        self._withheld_m = self._withheld_rad = self._opposed_s = 0.0

    def insists(self, asked: Twist) -> bool:
        """Once true it stays so, until the operator lets go or steers another way."""
        held = _sign(asked.v, 0.0), _sign(asked.w, STEERING_RPS)
        if held != self._held:
            self._held = held
            self._withheld_m = self._withheld_rad = self._opposed_s = 0.0
        withheld = self._withheld_m >= MOST_WITHHELD_M or abs(self._withheld_rad) >= MOST_WITHHELD_RAD
        return withheld or self._opposed_s >= MOST_OPPOSED_S

    def note(self, asked: Twist, given: Twist, elapsed_s: float) -> None:
        if not self.insists(asked):
            self._withheld_m += abs(asked.v - given.v) * elapsed_s
            self._withheld_rad += (asked.w - given.w) * elapsed_s
            self._opposed_s += elapsed_s * ((asked.w - given.w) * self._held[1] > OPPOSED_RPS)


def _sign(value: float, dead_band: float) -> float:
    return math.copysign(1.0, value) if abs(value) > dead_band else 0.0
