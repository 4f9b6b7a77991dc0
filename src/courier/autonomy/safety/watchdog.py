"""What stops the base when the gate freezes or dies. It runs in another process, since some bases have none."""

import math

from courier.core.messages import STILL, BaseCommand

TIMEOUT_S = 0.3  # the gate repeats itself six times in this
PERIOD_S = 0.05  # of `step`
INSISTING_S = 1.0  # a base may miss a single zero


class Watchdog:
    def __init__(self) -> None:
        self._moving_at = math.inf  # when the last command came, if it was one to move
        self._insisting_until = -math.inf

    def observe(self, command: BaseCommand, now: float) -> None:
        self._moving_at = math.inf if command.twist == STILL else now
        if command.twist != STILL:
            self._insisting_until = -math.inf

    def step(self, now: float) -> list[BaseCommand]:
        if now - self._moving_at > TIMEOUT_S:
            self._moving_at, self._insisting_until = math.inf, now + INSISTING_S
        return [BaseCommand(now, STILL)] * (now < self._insisting_until)
