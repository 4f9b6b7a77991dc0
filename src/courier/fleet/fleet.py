"""A dispatcher at work: it briefs its robots over the link, and passes on what an operator presses.

Both hosts use this. They differ only in the `Robots` that they give it.
"""

from collections.abc import Callable
from functools import partial
from typing import Protocol

from courier.fleet.dispatcher import Dispatcher
from courier.fleet.link import BRIEF_PERIOD_S, Link
from courier.messages import Phase, Site
from courier.readings import Message, StopRequest
from courier.schedule import Metronome
from courier.tasks import Action, Brief, Report

NOTE_PERIOD_S = 5.0
PRESS_PERIOD_S = 0.1

Reply = Callable[[bool, str], None]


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

    def reset(self, robot: str, reply: Reply) -> None: ...

    def resume(self, robot: str, reply: Reply) -> None: ...

    def unlock(self, robot: str, code: str, reply: Reply) -> None: ...


class Fleet:
    """It is the front desk's `Host`."""

    def __init__(self, dispatcher: Dispatcher, robots: Robots, link: Link) -> None:
        self.dispatcher, self.robots, self.link = dispatcher, robots, link
        self.world, self.profile = dispatcher.travel.world, dispatcher.travel.profile
        self._names = [robot.name for robot in dispatcher.robots()]
        self._began_at = dispatcher.store.clock
        self._briefs, self._presses = Metronome(BRIEF_PERIOD_S), Metronome(PRESS_PERIOD_S)
        self._stopped = set(str(dispatcher.store.facts.get("stopped", "")).split()) & set(self._names)  # until reset
        self._pressed_at = dict.fromkeys(self._stopped, self._began_at)  # for each that has yet to confirm a stop
        self._notes = Metronome(NOTE_PERIOD_S)
        self._untold: dict[str, Site] = {}  # a latched topic is sent again until it has arrived
        self._is_idle = False

    @property
    def now(self) -> float:
        return self._began_at + self.robots.now

    def step(self, may_hurry: bool = False) -> None:
        self.robots.advance(may_hurry and self._is_idle and not self._pressed_at)
        if self._presses.due(now := self.now):
            self._press()
        if self._notes.due(now):
            self.note()
        if self._briefs.due(now):
            for name in self._names:
                if name in self._untold and self.link.carries(name):
                    self.robots.tell(name, self._untold.pop(name))
                if self.link.carries(name):
                    self.robots.brief(name, self.dispatcher.brief(name, now), partial(self._hear, name, now))
            self.dispatcher.step(now)
            self._is_idle = all(
                not task or (report and task.action is Action.CHARGE and report.status.phase is Phase.CHARGING)
                for _, report, _, task, *_ in self.dispatcher.robots()
            )

    def _hear(self, robot: str, asked_at: float, report: Report) -> None:
        if self.link.carries(robot):
            self.dispatcher.hear(robot, report, self.now)
            if report.stopped and asked_at > self._pressed_at.get(robot, asked_at):
                del self._pressed_at[robot]
            elif not report.stopped and robot in self._stopped - self._pressed_at.keys():
                self._stopped.remove(robot)
                self.note()

    def note(self) -> None:
        """Store what a restart must know: the time, and which robots an operator has stopped."""
        self.dispatcher.store.save(clock=self.now, stopped=" ".join(sorted(self._stopped)))

    def stop_all(self) -> None:
        self._pressed_at, self._stopped = dict.fromkeys(self._names, self.now), set(self._names)
        self._press()
        self.note()

    def _press(self) -> None:
        for robot in filter(self.link.carries, self._pressed_at):
            self.robots.tell(robot, StopRequest(0.0))

    def show_site(self, site: Site) -> None:
        self._untold = dict.fromkeys(self._names, site)
        self.dispatcher.close_paths(site.keep_out, self.now)

    def reset(self, robot: str, reply: Reply) -> None:
        if robot in self._pressed_at:
            reply(False, "Not reset: it has yet to confirm the stop.")
        elif self.link.carries(robot):
            self.robots.reset(robot, self._over_the_link(robot, reply))

    def resume(self, robot: str, reply: Reply) -> None:
        if self.link.carries(robot):
            self.robots.resume(robot, self._over_the_link(robot, reply))

    def unlock(self, robot: str, code: str, reply: Reply) -> None:
        if self.link.carries(robot):
            self.robots.unlock(robot, code, self._over_the_link(robot, reply))

    def _over_the_link(self, robot: str, reply: Reply) -> Reply:
        return lambda ok, text: reply(ok, text) if self.link.carries(robot) else None
