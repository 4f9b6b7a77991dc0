"""A dispatcher at work: it briefs its robots over the link, and passes on what an operator presses.

Both hosts use this. They differ only in the `Robots` that they give it.
"""

from collections.abc import Callable
from functools import partial
from typing import Literal, Protocol

from courier.autonomy.schedule import Metronome
from courier.core.messages import Phase, Site
from courier.core.readings import Message, StopRequest
from courier.core.tasks import Brief, Report
from courier.fleet.dispatcher import Dispatcher
from courier.fleet.link import BRIEF_PERIOD_S, Link

NOTE_PERIOD_S = 5.0
PRESS_PERIOD_S = 0.1

Service = Literal["reset", "resume", "unlock", "release"]
Reply = Callable[[bool, str], None]  # whether the robot did it, and its words


class Robots(Protocol):
    """No method waits for a robot. An answer comes at once, during a later `advance`, or never."""

    @property
    def now(self) -> float:
        """Seconds since they started."""

    def advance(self, hurry: bool) -> None:
        """Let a moment pass. With `hurry` it may be as long as from one brief to the next."""

    def brief(self, robot: str, brief: Brief, answer: Callable[[Report], None]) -> None:
        """From here on, no answer may come to an earlier brief."""

    def tell(self, robot: str, message: Message) -> None:
        """Publish a `StopRequest` or a `Site` to it."""

    def call(self, robot: str, service: Service, reply: Reply, code: str = "") -> None:
        """Only `unlock` takes a code."""


class Fleet:
    def __init__(self, dispatcher: Dispatcher, robots: Robots, link: Link) -> None:
        self.dispatcher, self.robots, self.link = dispatcher, robots, link
        self.world, self.profile = dispatcher.travel.world, dispatcher.travel.profile
        self.names = [robot.name for robot in dispatcher.robots()]
        self._began_at = dispatcher.store.clock
        self._briefs, self._presses = Metronome(BRIEF_PERIOD_S), Metronome(PRESS_PERIOD_S)
        self.stopped = set(str(dispatcher.store.facts.get("stopped", "")).split()) & set(self.names)  # until reset
        self.unconfirmed = dict.fromkeys(self.stopped, self._began_at)  # when the stop was pressed, until it latches
        self._notes = Metronome(NOTE_PERIOD_S)
        self._untold: dict[str, Site] = {}  # a latched topic is sent again until it has arrived
        self._is_idle = False

    @property
    def now(self) -> float:
        return self._began_at + self.robots.now

    def step(self, may_hurry: bool = False) -> None:
        self.robots.advance(may_hurry and self._is_idle and not self.unconfirmed)
        if self._presses.due(now := self.now):
            self._press()
        if self._notes.due(now):
            self.note()
        if self._briefs.due(now):
            for name in self.names:
                if name in self._untold and self.link.carries(name):
                    self.robots.tell(name, self._untold.pop(name))
                if self.link.carries(name):
                    self.robots.brief(name, self.dispatcher.brief(name, now), partial(self._hear, name, now))
            self.dispatcher.step(now)
            self._is_idle = all(not robot.task or robot.phase is Phase.CHARGING for robot in self.dispatcher.robots())

    def _hear(self, robot: str, asked_at: float, report: Report) -> None:
        if self.link.carries(robot):
            self.dispatcher.hear(robot, report, self.now)
            if report.stopped and asked_at > self.unconfirmed.get(robot, asked_at):
                del self.unconfirmed[robot]
            elif not report.stopped and robot in self.stopped - self.unconfirmed.keys():
                self.stopped.remove(robot)
                self.note()

    def note(self) -> None:
        """Store what a restart must know: the time, and which robots an operator has stopped."""
        self.dispatcher.store.save(clock=self.now, stopped=" ".join(sorted(self.stopped)))

    def stop_all(self) -> None:
        self.unconfirmed, self.stopped = dict.fromkeys(self.names, self.now), set(self.names)
        self._press()
        self.note()

    def _press(self) -> None:
        for robot in filter(self.link.carries, self.unconfirmed):
            self.robots.tell(robot, StopRequest(0.0))

    def show_site(self, site: Site) -> None:
        self._untold = dict.fromkeys(self.names, site)
        self.dispatcher.close_paths(site.keep_out, self.now)

    def call(self, robot: str, service: Service, reply: Reply, code: str = "") -> None:
        """A robot that is out of reach gives no reply."""

        def answer(ok: bool, text: str) -> None:
            if self.link.carries(robot):
                reply(ok, text)

        if service == "reset" and robot in self.unconfirmed:
            reply(False, "Not reset: it has yet to confirm the stop.")
        elif self.link.carries(robot):
            self.robots.call(robot, service, answer, code)
