"""A dispatcher at work: it briefs its robots over the link, and passes on what an operator presses.

Simulated fleets and real ones use this. They differ only in the `Link` that they give it.
"""

import itertools
import logging
import math
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from courier.autonomy.schedule import Metronome
from courier.core.errors import InputError
from courier.core.geometry import Twist
from courier.core.messages import Phase, Site
from courier.core.tasks import Report
from courier.fleet.dispatcher import Dispatcher
from courier.fleet.link import BRIEF_PERIOD_S, Arrival, Link
from courier.fleet.protocol import Call, FromRobot, Layout, Service, ToRobot
from courier.fleet.store import Store
from courier.fleet.uplink import Reply

NOTE_PERIOD_S = 5.0
PRESS_PERIOD_S = 0.1
LAYOUT_AGAIN_S = 5.0
REPEATED_S, GO_AHEAD_REPEATED_S, AWAITED_S = 5.0, 1.0, 10.0  # of a call. A go-ahead is about the traffic of its moment
MAX_CALLS = 8  # that await one robot
STOP = ToRobot(stop=True).encode()


class _Asked(NamedTuple):
    call: Call
    reply: Reply
    at: float


@dataclass
class _Line:
    """The dispatcher's end of one robot's connection."""

    heard: int = 0
    heard_at: float = 0.0
    checksum: int = 0
    layout_sent_at: float = -math.inf
    asked: dict[int, _Asked] = field(default_factory=dict)


def known_robots(store: Store) -> list[str]:
    """Those that have joined, and any that an order or a task names."""
    named = (*str(store.facts.get("robots", "")).split(), *store.tasks(), *(o.robot for o in store.open.values()))
    return list(filter(None, dict.fromkeys(named)))


class Fleet:
    def __init__(self, dispatcher: Dispatcher, link: Link, began_at: float | None = None) -> None:
        """Its clock goes on from `began_at`, or else from the store's."""
        self.dispatcher, self.link = dispatcher, link
        self.world, self.profile = dispatcher.travel.world, dispatcher.travel.profile
        self._lines = {robot.name: _Line() for robot in dispatcher.robots()}
        self._began_at, self._numbers = began_at or dispatcher.store.clock, itertools.count(1)
        self._briefs, self._presses = Metronome(BRIEF_PERIOD_S), Metronome(PRESS_PERIOD_S)
        self.stopped = set(str(dispatcher.store.facts.get("stopped", "")).split()) & set(self.names)  # until reset
        self.unconfirmed = dict.fromkeys(self.stopped, 0)  # the number of the stop's press, until it has latched
        self._notes = Metronome(NOTE_PERIOD_S)
        self._layout, self._checksum, self._is_idle = b"", 0, False

    @property
    def now(self) -> float:
        return self._began_at + self.link.now

    @property
    def names(self) -> list[str]:
        return list(self._lines)

    def step(self, may_hurry: bool = False) -> None:
        for arrival in self.link.advance(may_hurry and self._is_idle and not self.unconfirmed):
            try:
                self._hear(arrival)
            except InputError as error:
                logging.warning(f"{arrival.robot}: {error}")
        if self._presses.due(now := self.now):
            self._press()
        if self._notes.due(now):
            self.note()
        if self._briefs.due(now):
            self.dispatcher.step(now)
            for name in self._lines:
                self._brief(name)
            robots = self.dispatcher.robots()
            self._is_idle = all(robot.place and (not robot.task or robot.phase is Phase.CHARGING) for robot in robots)

    def note(self) -> None:
        """Store what a restart must know: the time, the robots, and which of them an operator has stopped."""
        self.dispatcher.store.save(clock=self.now, robots=" ".join(self._lines), stopped=" ".join(sorted(self.stopped)))

    # What an operator asks for.

    def alarm(self, robot: str | None = None) -> None:
        """From any thread, ahead of `stop`: a plan for a large fleet keeps this one's busy for seconds."""
        self.link.alarm(STOP, robot)

    def stop(self, names: Iterable[str] | None = None) -> None:
        """These robots, or all. It is pressed until each says that it has latched."""
        for name in self._lines if names is None else names:
            self.unconfirmed[name] = next(self._numbers)
            self.stopped.add(name)
            self._lines[name].asked.clear()
        self._press()
        self.note()

    def show_site(self, site: Site) -> None:
        layout = Layout.of(site)
        self._checksum = zlib.crc32(layout.encode())
        self._layout = ToRobot(layout=layout, checksum=self._checksum).encode()
        for line in self._lines.values():
            line.layout_sent_at = -math.inf
        self.dispatcher.close_paths(site.keep_out, self.now)

    def call(self, robot: str, service: Service, reply: Reply, text: str = "", task: int = 0) -> None:
        """A robot that is out of reach gives no reply, and does not do it later."""
        if service == "reset" and robot in self.unconfirmed:
            reply(False, "Not reset: it has yet to confirm the stop.")
        elif len(asked := self._lines[robot].asked) >= MAX_CALLS:
            reply(False, f"It has yet to answer {MAX_CALLS} requests.")
        else:
            call = Call(next(self._numbers), service, text, task)
            asked[call.id] = _Asked(call, reply, self.now)
            self._brief(robot)

    def drive(self, robot: str, twist: Twist) -> None:
        self._send(robot, drive=twist)

    def remove(self, robot: str) -> None:
        self.dispatcher.remove_robot(robot, self.now)
        del self._lines[robot]
        self.unconfirmed.pop(robot, None)
        self.stopped.discard(robot)
        self.note()

    # The link.

    def _press(self) -> None:
        for robot in self.unconfirmed:
            self.link.send(robot, STOP)

    def _brief(self, robot: str) -> None:
        line, now = self._lines[robot], self.now
        if self._layout and line.checksum != self._checksum and now - line.layout_sent_at > LAYOUT_AGAIN_S:
            line.layout_sent_at = now
            self.link.send(robot, self._layout)
        line.asked = {key: asked for key, asked in line.asked.items() if now - asked.at < AWAITED_S}
        calls = tuple(
            call
            for call, _, at in line.asked.values()
            if now - at <= (GO_AHEAD_REPEATED_S if call.service == "go_ahead" else REPEATED_S)
        )
        self._send(robot, brief=self.dispatcher.brief(robot, now), calls=calls)

    def _send(self, robot: str, **parts: Any) -> None:
        line = self._lines[robot]
        held_s = round(self.link.now - line.heard_at, 3)
        self.link.send(robot, ToRobot(number=next(self._numbers), heard=line.heard, held_s=held_s, **parts).encode())

    def _hear(self, arrival: Arrival) -> None:
        robot, at, data = arrival
        if robot not in self._lines:
            self._lines[robot] = _Line()
            self.dispatcher.add_robot(robot)
            self.note()
        if not data:
            self._lines[robot] = _Line()
            return
        line, packet = self._lines[robot], FromRobot.decode(data)
        if packet.number <= line.heard:
            return
        self._check(packet.report)
        line.heard, line.heard_at, line.checksum = packet.number, at, packet.checksum
        self.dispatcher.hear(robot, packet.report, self._began_at + at)
        if packet.report.stopped and packet.answers > self.unconfirmed.get(robot, math.inf):
            del self.unconfirmed[robot]
        elif not packet.report.stopped and robot in self.stopped and robot not in self.unconfirmed:
            self.stopped.remove(robot)
            self.note()
        for key in packet.replies.keys() & line.asked.keys():
            line.asked.pop(key).reply(*packet.replies[key])

    def _check(self, report: Report) -> None:
        """One robot's nonsense must not end the dispatcher."""
        is_placed = 0 <= report.level < len(self.world.levels) and not any(abs(part) > 1e7 for part in report.pose)
        is_sized = 0 <= report.task < 2**48 and 0 <= report.payload_kg < 1e6 and 0 <= report.compartments < 1e3
        if not (is_placed and is_sized) or abs(report.charge) > 2:
            raise InputError("A report was refused, since a number in it is out of range.")
