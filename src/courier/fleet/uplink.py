"""A robot's end of one connection to the dispatcher. Simulated and real robots have the same."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Protocol

from courier.core.messages import Autonomy, AutonomyRequest, ConsoleInput, GoAhead
from courier.core.readings import Message, StopRequest
from courier.core.tasks import LINK_TIMEOUT_S, Brief, Report
from courier.fleet.protocol import Call, FromRobot, ToRobot

# The longest round trip at which it takes an operator's stick, and their other requests.
DRIVE_S, CALL_S = 0.4, 2.0
REMEMBERED = 64  # reports
LEVELS = {"take_over": Autonomy.ASSISTED, "hand_back": Autonomy.AUTONOMOUS}

Reply = Callable[[bool, str], None]  # whether the robot did it, and its words


class Robots(Protocol):
    """The stacks of one or more robots. No method waits for one: an answer comes at once, later, or never."""

    @property
    def now(self) -> float:
        """Seconds since they started."""

    def brief(self, robot: str, brief: Brief, answer: Callable[[Report], None]) -> None:
        """From here on, no answer may come to an earlier brief."""

    def tell(self, robot: str, message: Message) -> None:
        """Publish it to the robot."""

    def call(self, robot: str, service: str, reply: Reply, code: str = "") -> None:
        """Reset, resume, arm, release, or with a code unlock."""


class _Sent(NamedTuple):
    number: int
    at: float
    wants: tuple[str, ...]


class Uplink:
    def __init__(self, name: str, robots: Robots, send: Callable[[bytes], None]) -> None:
        self._name, self._robots, self._send = name, robots, send
        self._sent: deque[_Sent] = deque(maxlen=REMEMBERED)
        self._replies: dict[int, tuple[bool, str] | None] = {}
        self._latest = self._task = self._checksum = 0

    def hear(self, data: bytes) -> None:
        packet, tell = ToRobot.decode(data), partial(self._robots.tell, self._name)
        if packet.stop:
            tell(StopRequest(0.0))
        if packet.layout:
            tell(packet.layout.site)
            self._checksum = packet.checksum
        if packet.number <= self._latest:
            return
        self._latest, since = packet.number, [sent for sent in self._sent if sent.number >= packet.heard]
        is_known = since and since[0].number == packet.heard
        round_trip_s = self._robots.now - since[0].at - packet.held_s if is_known else math.inf
        if packet.drive is not None and round_trip_s <= DRIVE_S:
            tell(ConsoleInput(0.0, packet.drive))
        if not packet.brief:
            return
        self._replies = {call.id: self._replies[call.id] for call in packet.calls if call.id in self._replies}
        for call in packet.calls:
            if call.id not in self._replies and round_trip_s <= CALL_S:
                self._replies[call.id] = None
                self._do(call, partial(self._note_reply, call.id))
        # The dispatcher frees a lease at any report that does not want it, and one may have crossed this brief.
        leases = tuple(name for name in packet.brief.leases if all(name in sent.wants for sent in since))
        brief = replace(packet.brief, leases=leases if round_trip_s <= LINK_TIMEOUT_S else ())
        self._robots.brief(self._name, brief, partial(self._answer, packet.number))

    def _do(self, call: Call, reply: Reply) -> None:
        if call.task and call.task != self._task:
            reply(False, "The robot has gone on to another task.")
        elif call.service == "go_ahead":
            self._robots.tell(self._name, GoAhead(0.0, call.text))
            reply(True, "Go-ahead given. If the robot stays, look again before you give another.")
        elif call.service in LEVELS:
            self._robots.tell(self._name, AutonomyRequest(0.0, LEVELS[call.service]))
            reply(True, "")
        else:
            self._robots.call(self._name, call.service, reply, call.text)

    def _note_reply(self, call: int, ok: bool, words: str) -> None:
        self._replies[call] = ok, words

    def _answer(self, answers: int, report: Report) -> None:
        self._task, number = report.task, self._sent[-1].number + 1 if self._sent else 1
        self._sent.append(_Sent(number, self._robots.now, report.wants))
        replies = {call: reply for call, reply in self._replies.items() if reply}
        packet = FromRobot(number=number, answers=answers, report=report, replies=replies, checksum=self._checksum)
        self._send(packet.encode())
