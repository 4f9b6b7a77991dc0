"""Work that the web server's thread leaves for the fleet's, so that the dispatcher and the robots need no lock."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from courier.web.api.errors import ApiError

MAX_WAITING = 256
TURN_S = 0.05  # after this the fleet gets its thread back, however much still waits
PATIENCE_S = 20.0
LOOK_PERIOD_S = 0.1

Result = TypeVar("Result")


class Inbox:
    def __init__(self) -> None:
        self._waiting: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._is_closed = False

    async def do(self, work: Callable[[], Result], urgent: bool = False) -> Result:
        """Urgent work goes first, is never turned away, and is done even when nobody waits for it any more."""
        done: Future[Result] = Future()
        if urgent:
            self._waiting.appendleft((work, done))
        elif len(self._waiting) < MAX_WAITING:
            self._waiting.append((work, done))
        else:
            raise ApiError("unavailable", f"{MAX_WAITING} requests are waiting for the fleet.", retry_after_s=1.0)
        outcome = await self.wait(done, PATIENCE_S)
        if not outcome.done() and (urgent or done.cancel()):
            if self._is_closed:
                raise ApiError("unavailable", "The fleet has ended.")
            fate = "It will be done as soon as it can" if urgent else "Nothing was done"
            raise ApiError("unavailable", f"The fleet did not take the request within {PATIENCE_S:.0f} s. {fate}.")
        return await outcome

    def post(self, work: Callable[[], object]) -> None:
        """Work that nobody waits for, and that may be dropped."""
        if len(self._waiting) < MAX_WAITING:
            self._waiting.append((work, Future()))

    async def wait(self, outcome: Future[Result], seconds: float) -> asyncio.Future[Result]:
        """Until the fleet has seen to it, or has ended, or the time is up."""
        awaited, deadline = asyncio.wrap_future(outcome), time.monotonic() + seconds
        while not (awaited.done() or self._is_closed) and time.monotonic() < deadline:
            await asyncio.wait([awaited], timeout=LOOK_PERIOD_S)
        return awaited

    def close(self) -> None:
        self._is_closed = True

    def attend(self) -> None:
        until = time.monotonic() + TURN_S
        while self._waiting and time.monotonic() < until:
            work, done = self._waiting.popleft()
            if done.set_running_or_notify_cancel():
                try:
                    done.set_result(work())
                except Exception as error:  # the request's, which must not end the fleet
                    done.set_exception(error)
