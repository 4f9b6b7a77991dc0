"""Driving keys in a terminal, which reports a key's press and its repeats, but never its release."""

import math

from courier.core.geometry import Twist
from courier.core.profile import Limits

HOLD_S = 0.6  # longer than the usual wait before a key starts to repeat
SPEED_SHARE = 0.4  # of the robot's limits, since it drives on for a moment after the key is up

# Forward and to the left. None leaves that as it is, so that a tap to the side bends the robot's path.
DIRECTIONS: dict[str, tuple[int | None, int]] = {
    "w": (1, 0),
    "s": (-1, 0),
    "a": (None, 1),
    "d": (None, -1),
    "q": (1, 1),
    "e": (1, -1),
}


class HeldKeys:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._drive = self._turn = 0
        self.release()

    def press(self, key: str, now: float) -> None:
        drive, self._turn = DIRECTIONS[key]
        self._turn_until = now + HOLD_S
        if drive is not None:
            self._drive, self._drive_until = drive, now + HOLD_S

    def release(self) -> None:
        self._drive_until = self._turn_until = -math.inf

    def twist(self, now: float) -> Twist:
        drive, turn = self._drive * (now < self._drive_until), self._turn * (now < self._turn_until)
        top_mps = self._limits.speed_mps if drive > 0 else self._limits.reverse_mps
        return Twist(drive * top_mps, turn * self._limits.turn_rate_rps).scaled(SPEED_SHARE)
