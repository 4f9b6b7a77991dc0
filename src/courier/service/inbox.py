"""Work that the web server's thread leaves for the fleet's, so that the dispatcher and the robots need no lock."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from courier.service.refusal import Refusal

MAX_WAITING = 256
TURN_S = 0.05  # after this the fleet gets its thread back, however much still waits
PATIENCE_S = 20.0

Result = TypeVar("Result")


class Inbox:
    def __init__(self) -> None:
        self._waiting: deque[tuple[Callable[[], Any], Future[Any]]] = deque()

    async def do(self, work: Callable[[], Result], urgent: bool = False) -> Result:
        """Urgent work goes first, is never turned away, and is done even when nobody waits for it any more."""
        done: Future[Result] = Future()
        if urgent:
            self._waiting.appendleft((work, done))
        elif len(self._waiting) < MAX_WAITING:
            self._waiting.append((work, done))
        else:
            raise Refusal("unavailable", f"{MAX_WAITING} requests are waiting for the fleet.", retry_after_s=1.0)
        outcome = asyncio.wrap_future(done)
        await asyncio.wait([outcome], timeout=PATIENCE_S)
        if not outcome.done() and (urgent or done.cancel()):
            fate = "It will be done as soon as it can" if urgent else "Nothing was done"
            raise Refusal("unavailable", f"The fleet did not take the request within {PATIENCE_S:.0f} s. {fate}.")
        return await outcome

    def attend(self) -> None:
        until = time.monotonic() + TURN_S
        while self._waiting and time.monotonic() < until:
            work, done = self._waiting.popleft()
            if done.set_running_or_notify_cancel():
                try:
                    done.set_result(work())
                except Exception as error:  # the request's, which must not end the fleet
                    done.set_exception(error)
