"""The radio between the dispatcher and its robots, and how a simulation has it."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from courier.fleet.uplink import Robots, Uplink

BRIEF_PERIOD_S = 0.5


class Arrival(NamedTuple):
    robot: str
    at: float
    data: bytes  # empty: the robot has made a new connection


class Link(Protocol):
    @property
    def now(self) -> float:
        """Seconds since it started."""

    def advance(self, hurry: bool) -> Iterable[Arrival]:
        """Let a moment pass. With `hurry` it may be as long as from one brief to the next."""

    def send(self, robot: str, data: bytes) -> None:
        """It may never arrive."""

    def alarm(self, data: bytes, robot: str | None) -> None:
        """From any thread: send this at once, to one robot or to all."""


class SimulatedRobots(Robots, Protocol):
    def advance(self, hurry: bool) -> None:
        """As for a `Link`."""


class SimulatedLink:
    """It loses each message by chance, in either direction, and every message of a robot that is `cut` off."""

    def __init__(self, robots: SimulatedRobots, names: Sequence[str], loss: float, rng: np.random.Generator) -> None:
        self.robots, self._loss, self._rng = robots, loss, rng
        self._uplinks = {name: Uplink(name, robots, partial(self._send_back, name)) for name in names}
        self._arrivals: list[Arrival] = []
        self.cut: set[str] = set()
        self.sent = self.lost = 0

    @property
    def now(self) -> float:
        return self.robots.now

    def advance(self, hurry: bool) -> list[Arrival]:
        self.robots.advance(hurry)
        arrivals, self._arrivals = self._arrivals, []
        return arrivals

    def send(self, robot: str, data: bytes) -> None:
        if self._carries(robot):
            self._uplinks[robot].hear(data)

    def alarm(self, data: bytes, robot: str | None) -> None:
        """Only the fleet's thread may touch a simulation, and it passes on the stop at its next turn."""

    def _send_back(self, robot: str, data: bytes) -> None:
        if self._carries(robot):
            self._arrivals.append(Arrival(robot, self.now, data))

    def _carries(self, robot: str) -> bool:
        arrives = self._rng.random() >= self._loss and robot not in self.cut
        self.sent, self.lost = self.sent + 1, self.lost + (not arrives)
        return arrives
