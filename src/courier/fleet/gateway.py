"""The dispatcher's `Link` to real robots: it lets them in, and has a thread of its own, so no plan holds up a stop."""

import asyncio
import logging
import os
import queue
import threading
import time
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

from aioquic.asyncio import serve

from courier.core.errors import InputError
from courier.fleet.credentials import identity
from courier.fleet.grants import Grants, Holder
from courier.fleet.link import Arrival
from courier.fleet.protocol import Hello, fingerprint
from courier.fleet.quic import IDLE_S, Connection, configuration
from courier.world.model import World

MAX_ROBOTS, MAX_REPORT_BYTES, MAX_REPORTS_PER_S = 1000, 16_384, 50
TURN_S, REVIEW_S = 0.02, 1.0
ALIVE_S = 2.0  # a robot that was heard this lately keeps its name against another


class _Member(NamedTuple):
    hello: Hello
    connection: Connection


class Gateway:
    def __init__(self, run: Path, world: World, is_on_loopback: bool) -> None:
        self._grants, self._identity, self._is_on_loopback = Grants(run), identity(run), is_on_loopback
        self._world, self._fingerprint = world.name, fingerprint(world)
        self._members: dict[str, _Member] = {}
        self._heard_at: dict[str, float] = {}
        self._lately: dict[str, int] = {}  # reports since the last review
        self._arrivals: queue.SimpleQueue[Arrival] = queue.SimpleQueue()
        self._warn = lru_cache(MAX_ROBOTS)(logging.warning)  # once, though the robot keeps trying
        self._outbox: list[tuple[str, bytes]] = []
        self._loop, self._began_at = asyncio.new_event_loop(), time.monotonic()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def listen(self, host: str, port: int) -> Self:
        """On this UDP port, until it is closed."""
        ours = configuration(is_client=False)
        ours.load_cert_chain(self._identity)
        try:
            self._server = self._loop.run_until_complete(
                serve(host, port, configuration=ours, create_protocol=self._connection)
            )
        except OSError as error:
            cause = os.strerror(error.errno or 0).lower()
            raise InputError(f"The dispatcher cannot listen on {host}, UDP port {port}: {cause}.") from None
        self._loop.call_soon(self._review)
        self._thread.start()
        return self

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._server.close)
        self._loop.call_soon_threadsafe(self._loop.call_soon, self._loop.stop)
        self._thread.join()
        self._loop.close()

    # The fleet's thread.

    @property
    def now(self) -> float:
        return time.monotonic() - self._began_at

    def advance(self, hurry: bool) -> list[Arrival]:
        if self._outbox:
            self._loop.call_soon_threadsafe(self._deliver, self._outbox)
            self._outbox = []
        time.sleep(TURN_S)
        return [self._arrivals.get() for _ in range(self._arrivals.qsize())]

    def send(self, robot: str, data: bytes) -> None:
        self._outbox.append((robot, data))

    def alarm(self, data: bytes, robot: str | None) -> None:
        self._loop.call_soon_threadsafe(
            self._deliver, [(name, data) for name in ([robot] if robot else [*self._members])]
        )

    # Its own.

    def _deliver(self, messages: list[tuple[str, bytes]]) -> None:
        for robot, data in messages:
            if member := self._members.get(robot):
                member.connection.send(data)

    def _connection(self, *arguments: Any, **options: Any) -> Connection:
        connection = Connection(*arguments, **options)
        connection.max_line_bytes = MAX_REPORT_BYTES
        unnamed = self._loop.call_later(2 * IDLE_S, connection.close)
        connection.hear = partial(self._admit, connection, unnamed)
        return connection

    def _admit(self, connection: Connection, unnamed: asyncio.TimerHandle, data: bytes) -> None:
        hello = Hello.decode(data)
        if refusal := self._unknown(hello) or self._unfit(hello):
            self._warn(f"{hello.name} was refused: {refusal}.")
            raise InputError(refusal)
        unnamed.cancel()
        if earlier := self._members.get(hello.name):
            earlier.connection.refuse("")
        self._members[hello.name], connection.hear = _Member(hello, connection), partial(self._hear, hello.name)
        self._hear(hello.name, b"")

    def _unknown(self, hello: Hello) -> str:
        if self._is_on_loopback and not self._grants.has_granted("robot"):
            return ""
        if not hello.token:
            return "this dispatcher needs a --credential"
        return "" if self._grants.holder(hello.token) == Holder("robot", hello.name) else "its credential is not valid"

    def _unfit(self, hello: Hello) -> str:
        if hello.world != self._fingerprint:
            return f"its world has other places or passages than the dispatcher's, {self._world[:80]}"
        if hello.name not in self._heard_at and len(self._heard_at) >= MAX_ROBOTS:
            return f"the dispatcher has its limit of {MAX_ROBOTS} robots"
        for other, _ in self._members.values():
            if other.name != hello.name and not (hello.sees(other) and other.sees(hello)):
                return f"it and {other.name} cannot both see each other: raise body.height_m above each one's lidar"
            if (
                other.name == hello.name
                and other.boot != hello.boot
                and self.now - self._heard_at[other.name] < ALIVE_S
            ):
                return "another robot of that name is connected"
        return ""

    def _hear(self, robot: str, data: bytes) -> None:
        self._heard_at[robot], self._lately[robot] = self.now, self._lately.get(robot, 0) + 1
        if not data or self._lately[robot] <= MAX_REPORTS_PER_S * REVIEW_S:
            self._arrivals.put(Arrival(robot, self.now, data))

    def _review(self) -> None:
        """Hang up on a robot whose credential has been revoked, and forget those that have gone."""
        self._lately = {}
        self._loop.call_later(REVIEW_S, self._review)
        for name, (hello, connection) in list(self._members.items()):
            if refusal := self._unknown(hello):
                connection.refuse(refusal)
            if refusal or connection.has_ended:
                del self._members[name]
