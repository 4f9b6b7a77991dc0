"""Time as the stages see it. The computer's clock may be set, or a bag may loop, but this one only ever runs on.

A host reads its own clock through a `SteadyClock`, and converts the stamps of what goes in and out. So no timeout,
lock or held stop in a stage can be undone by a jump, and no stage has to look for one.
"""

import math
from dataclasses import dataclass, replace
from typing import TypeVar

from courier.core.readings import Message

M = TypeVar("M", bound=Message)
IN_FLIGHT_S = 1.0


@dataclass(frozen=True)
class ClockJump(Message):
    """The host's clock has jumped, and the robot may have too. It has no topic: each host tells its own stages."""

    offset_s: float  # how far the steady time is now ahead of the host's


class SteadyClock:
    """Until the first jump it is the host's clock, and changes no message."""

    def __init__(self, period_s: float) -> None:
        """`period_s` is how long a jump is taken to have lasted."""
        self._period_s, self._host_s = period_s, -math.inf
        self._offset_s = self._old_offset_s = 0.0
        self._jumped_at = -math.inf

    @property
    def now(self) -> float:
        return self.steady_s(self._host_s)

    def steady_s(self, host_s: float) -> float:
        return host_s + self._offset_s

    def advance(self, host_s: float, most_s: float = math.inf) -> ClockJump | None:
        """Follow the host's clock. It has jumped if it has gone back, or on by more than `most_s`."""
        elapsed_s, before, self._host_s = host_s - self._host_s, self.now, host_s
        if 0 <= elapsed_s <= most_s or before == -math.inf:
            return None
        self._jumped_at, self._old_offset_s = before, self._offset_s
        self._offset_s = before + self._period_s - host_s
        return ClockJump(self.now, self._offset_s)

    def to_steady(self, message: M) -> M:
        """What was on its way during the jump is still stamped by the old clock, so the nearer of the two counts."""
        if self._jumped_at == -math.inf or not message.stamp:  # a stamp of zero means none
            return message
        offsets_s = self._offset_s, self._old_offset_s if self.now < self._jumped_at + IN_FLIGHT_S else self._offset_s
        return replace(message, stamp=message.stamp + min(offsets_s, key=lambda s: abs(message.stamp + s - self.now)))

    def to_host(self, message: M) -> M:
        if self._jumped_at == -math.inf or not message.stamp:
            return message
        offset_s = self._offset_s if message.stamp > self._jumped_at else self._old_offset_s
        return replace(message, stamp=message.stamp - offset_s)
