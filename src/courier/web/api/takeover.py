"""Driving a fleet's robot by hand: one operator at a time, and only by input that is fresh at every hop."""

import time
from functools import partial

from courier.core.geometry import Twist
from courier.fleet.fleet import Fleet
from courier.web.api.errors import ApiError
from courier.web.api.inbox import Inbox
from courier.web.api.schemas import Stick
from courier.web.console.control_lock import LEASE_S, ControlLock


class Takeovers:
    """It lives in the server's thread."""

    def __init__(self, fleet: Fleet, inbox: Inbox) -> None:
        self._fleet, self._inbox, self._locks = fleet, inbox, dict[str, ControlLock]()

    def choose(self, robot: str, driver: str, takes: bool) -> None:
        (lock := self._lock(robot)).take(driver)
        if not takes:
            lock.leave(driver)

    async def drive(self, stick: Stick, robot: str) -> object:
        lock, found, limits = self._lock(robot), self._fleet.dispatcher.robot(robot), self._fleet.profile.limits
        if not (found and found.report and found.report.taken_over):
            raise ApiError("conflict", f"Take {robot} over first.")
        top_mps = limits.speed_mps if stick.forward > 0 else limits.reverse_mps
        lock.drive(stick.driver, Twist(stick.forward * top_mps, stick.turn * limits.turn_rate_rps), stick.time)
        return {}

    def _lock(self, robot: str) -> ControlLock:
        if not self._fleet.dispatcher.robot(robot):
            raise ApiError("not_found", f"There is no robot '{robot[:64]}'.")
        return self._locks.setdefault(robot, ControlLock(partial(self._steer, robot)))

    def _steer(self, robot: str, twist: Twist) -> None:
        deadline = time.monotonic() + LEASE_S

        def unless_late() -> None:
            if time.monotonic() < deadline or twist == Twist():
                self._fleet.drive(robot, twist)

        self._inbox.post(unless_late)
