"""One open page: how much it may send, and sending it no more than it takes in."""

import asyncio
import time
from collections import deque
from collections.abc import Mapping
from typing import Any

from pydantic_core import to_json
from starlette.websockets import WebSocket

from courier.web.access import TokenBucket
from courier.web.console.requests import Request, Timed
from courier.web.server import Answer

MESSAGES_PER_S = 60  # a page that drives sends 30
ORDERS_PER_S = 5  # of anything that asks the robot for more than driving
UNSEEN_STATES = 3  # on their way at once. More would only queue up on a slow link
MAX_NOTICES = 4


class Viewer:
    def __init__(self, socket: WebSocket) -> None:
        self._socket = socket
        self.messages, self.orders = TokenBucket(MESSAGES_PER_S), TokenBucket(ORDERS_PER_S)
        self.wants_camera = False
        self._notices: deque[dict[str, Any]] = deque(maxlen=MAX_NOTICES)
        self._unseen: list[float] = []
        self._state: Mapping[str, Any] = {}
        self._picture: bytes | None = None
        self._offered = asyncio.Event()

    def tell(self, answer: Answer, request: Request | None = None) -> None:
        """For this viewer alone. It goes out with the next state, so that telling never waits for the link.

        The page knows its request by the time that it gave it.
        """
        notice = answer._asdict() | {"asked": request.time if isinstance(request, Timed) else None}
        if answer.text and not any(told["text"] == answer.text for told in self._notices):
            self._notices.append(notice)

    def offer(self, state: Mapping[str, Any], picture: bytes | None) -> None:
        """Replace whatever has not been sent yet."""
        self._state, self._picture = state, (picture or self._picture) if self.wants_camera else None
        if len(self._unseen) < UNSEEN_STATES:
            self._offered.set()

    def saw(self, sent_at: float) -> None:
        if sent_at in self._unseen:
            del self._unseen[: self._unseen.index(sent_at) + 1]

    async def keep_posted(self) -> None:
        while await self._offered.wait():
            self._offered.clear()
            notices, picture = list(self._notices), self._picture
            self._notices.clear()
            self._picture = None
            self._unseen.append(now := time.monotonic())
            state = {**self._state, "time": now, "notices": notices}
            await self._socket.send_text(to_json(state, inf_nan_mode="null").decode())
            if picture:
                await self._socket.send_bytes(picture)
