"""One source of commands, and whether it is still to be obeyed."""

import math

from courier.core.geometry import Twist
from courier.core.messages import Command

MAX_COMMAND_AGE_S = 0.5
CLOCK_SKEW_S = 0.1  # how far in the future a stamp may lie


class Driver:
    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._heard_at = self._stamp = self._reset_at = -math.inf
        self.twist = Twist()
        self.must_let_go = False  # until it sends zero or falls silent, its commands do not count

    def observe(self, command: Command, now: float) -> None:
        if command.stamp:  # an unstamped command is timed on arrival
            if command.stamp < self._stamp or not now - MAX_COMMAND_AGE_S <= command.stamp <= now + CLOCK_SKEW_S:
                return
            if command.stamp == self._stamp:  # a second thought within one tick of the clock, but no sign of life
                self.twist = command.twist
                return
            self._stamp = command.stamp
        if command.twist == Twist() or not self.is_fresh(now):
            self.must_let_go = False
        if 0 < command.stamp < self._reset_at and command.twist != Twist():  # it was on its way during the reset
            self.must_let_go = True
        self._heard_at, self.twist = now, command.twist

    def note_reset(self, now: float) -> None:
        self.must_let_go, self._reset_at = self.twist != Twist(), now

    def presume_held(self, until: float) -> None:
        """Unless the source is silent until then, its first command counts as held."""
        self.must_let_go, self._heard_at = True, until

    def is_fresh(self, now: float) -> bool:
        return now - self._heard_at <= self._timeout_s
