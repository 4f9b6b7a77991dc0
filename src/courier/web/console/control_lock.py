"""The driver's control lock: one viewer drives at a time, and only by input that is fresh."""

import asyncio
import time
from collections.abc import Callable

from courier.core.errors import InputError
from courier.core.geometry import Twist

LEASE_S = 0.2  # an input counts for this long after the page made it, however late it arrives
CLOCK_SLACK_S = 0.05
KEPT_S = 5.0  # the control lock stays its holder's for this long after their last input


class ControlLock:
    def __init__(self, steer: Callable[[Twist], None]) -> None:
        self._steer = steer
        self._holder: object = None
        self._kept_until = 0.0
        self._lease: asyncio.TimerHandle | None = None

    @property
    def holder(self) -> object:
        return self._holder if time.monotonic() < self._kept_until else None

    def take(self, viewer: object) -> None:
        if self.holder not in (None, viewer):
            raise InputError("Another operator is driving. You can still stop the robot.")
        self._holder, self._kept_until = viewer, time.monotonic() + KEPT_S

    def leave(self, viewer: object) -> None:
        if viewer == self._holder:
            self.brake()
            self._holder = None

    def drive(self, viewer: object, twist: Twist, made_at: float) -> None:
        if twist == Twist():
            if viewer == self._holder:
                self.brake()
            return
        age_s = time.monotonic() - made_at
        if not -CLOCK_SLACK_S <= age_s < LEASE_S:
            raise InputError("The link is too slow to drive by: late input was dropped.")
        self.take(viewer)
        if self._lease:
            self._lease.cancel()
        self._lease = asyncio.get_running_loop().call_later(LEASE_S - max(age_s, 0.0), self.brake)
        self._steer(twist)

    def brake(self) -> None:
        if self._lease:
            self._lease.cancel()
            self._lease = None
            self._steer(Twist())
