"""The graph-level simulation: the real dispatcher, with robots that are points on the roadmap.

They answer briefs as the mission does: they queue for leases, drain and charge their batteries, and wait for
recipients. They have no bodies, sensors or controllers, so they never touch, and fail only when told to.
"""

import math
import zlib
from collections.abc import Callable, Collection, Sequence

import numpy as np

from courier.autonomy.mission.failures import FAILURES
from courier.autonomy.mission.lease_client import LeaseClient
from courier.autonomy.mission.stops import PHASES
from courier.autonomy.mission.travel import ASK_FOR_PLACE_M, LEFT_PLACE_M, QUEUE_M
from courier.bench.fleet.journeys import journey, passages_on
from courier.core.energy import CHARGE_PER_S
from courier.core.geometry import Pose
from courier.core.messages import MissionStatus, Phase, Spot
from courier.core.tasks import Action, Brief, Report, Task
from courier.fleet.dispatcher import Dispatcher
from courier.fleet.link import Link
from courier.fleet.rounds import HANDLING_S
from courier.fleet.travel import Travel

TICK_S = 1.0
RECIPIENT_WAIT_S = 300.0
GIVE_UP_S = 600.0  # after the dispatcher has said for this long that it is stuck


class GraphRobot:
    def __init__(self, travel: Travel, place: Spot, rng: np.random.Generator, absent: Collection[str] = ()) -> None:
        """Nobody comes for the parcels at the places in `absent`."""
        self.place, self.charge, self.stopped = place, 1.0, False
        self.aboard: dict[str, str] = {}  # each order's code
        self.done: list[Task] = []
        self.driven_m = 0.0
        self._travel, self._rng, self._absent, self._lease_client = travel, rng, absent, LeaseClient()
        self._task, self._phase, self._failure = Task(0, Action.PARK, place), Phase.IDLE, ""
        self._elapsed_s = 0.0  # along its journey, and then at the stop
        self._spans: dict[str, tuple[float, float]] = {}  # the leases of its journey: from when, and until when
        self._inside: dict[str, Spot] = {}  # the places that it has had its turn at, and has not yet left

    def brief(self, brief: Brief, now: float) -> Report:
        if brief.task and brief.task.id != self._task.id:
            self._take_on(brief.task)
        self._lease_client.renew(brief, wants := self._wants(), now)
        status = MissionStatus(now, 0, self._phase, self.stopped, self._failure, FAILURES.get(self._failure, ""))
        holds = tuple(name for name in wants if name in self._lease_client.leases or name in self._inside)
        standing = self.place.level, Pose(self.place.x, self.place.y), self.charge, self._task.id, status
        return Report(*standing, tuple(self.aboard), wants, holds, self.stopped)

    def advance(self, now: float) -> None:
        before, (driving, serving) = self.place, PHASES[self._task.action]
        if not self.stopped and self.charge > 0:
            if self._phase is driving:
                self._drive(now)
            elif self._phase is serving and serving is not Phase.DONE:
                self._serve()
        self.driven_m += (metres := _apart_m(before, self.place))
        is_charging = any(_apart_m(self.place, charger) < 0.5 for charger in self._travel.chargers)
        change = CHARGE_PER_S * TICK_S if is_charging else -float(self._travel.charge_for(metres, TICK_S))
        self.charge = min(1.0, max(0.0, self.charge + change))

    def fail(self, failure: str) -> None:
        self._phase, self._failure, self._spans = Phase.FAILED, failure, {}

    def _take_on(self, task: Task) -> None:
        self._task, self._phase, self._failure, self._elapsed_s = task, PHASES[task.action][0], "", 0.0
        self._way = journey(self._travel, self.place, task.place, task.via, self._rng)
        self._spans = passages_on(self._travel, self._way)
        self._spans[task.place.name] = max(0.0, self._way.times[-1] - QUEUE_M / self._travel.speed_mps), math.inf
        if task.action is Action.DROPOFF and task.order not in self.aboard:
            self.fail("no_parcel")

    def _wants(self) -> tuple[str, ...]:
        notice_s = (ASK_FOR_PLACE_M - QUEUE_M) / self._travel.speed_mps
        ahead = (
            name for name, (enters, leaves) in self._spans.items() if enters - notice_s <= self._elapsed_s <= leaves
        )
        return tuple(filter(None, dict.fromkeys((*self._inside, *ahead))))

    def _drive(self, now: float) -> None:
        way, place, reached_s = self._way, self._task.place, self._elapsed_s + TICK_S
        for name, (enters, _) in self._spans.items():
            if name and self._elapsed_s <= enters < reached_s and name not in self._inside:
                if (leave := self._lease_client.leave_for(name, now)).failure:
                    self.fail(leave.failure)
                    return
                reached_s = reached_s if leave.granted else enters
        level = way.levels.item(way.times.searchsorted(reached_s, "right") - 1)
        x, y = way.at(reached_s).tolist()
        self._elapsed_s, self.place = reached_s, Spot("", x, y, level)
        self._inside = {name: spot for name, spot in self._inside.items() if _apart_m(spot, self.place) < LEFT_PLACE_M}
        if reached_s > self._spans[place.name][0]:
            self._inside[place.name] = place
        self._lease_client.keep(self._wants())
        if reached_s > way.times[-1]:
            self._phase, self._elapsed_s, self._spans = PHASES[self._task.action][1], 0.0, {}

    def _serve(self) -> None:
        task, self._elapsed_s = self._task, self._elapsed_s + TICK_S
        if task.action is Action.DROPOFF and task.place.name in self._absent:
            if self._elapsed_s > RECIPIENT_WAIT_S:
                self.fail("no_recipient")
        elif self.charge >= task.charge if task.action is Action.CHARGE else self._elapsed_s >= HANDLING_S[task.action]:
            self._phase = Phase.DONE
            self.done.append(task)
            if task.action is Action.PICKUP:
                self.aboard[task.order] = task.code
            else:
                self.aboard.pop(task.order, None)


def make_robots(
    travel: Travel, names: Sequence[str], places: Sequence[Spot], seed: int, absent: Collection[str] = ()
) -> dict[str, GraphRobot]:
    """The robots start at the places in turn."""
    rngs = [np.random.default_rng((seed, zlib.crc32(name.encode()))) for name in names]
    return {name: GraphRobot(travel, places[n % len(places)], rngs[n], absent) for n, name in enumerate(names)}


class GraphFleet:
    def __init__(self, dispatcher: Dispatcher, robots: dict[str, GraphRobot], loss: float = 0.0, seed: int = 0) -> None:
        self.dispatcher, self.robots, self.link = dispatcher, robots, Link(loss, np.random.default_rng(seed))
        self.now = dispatcher.store.clock

    def tick(self) -> None:
        self.now += TICK_S
        for name, robot in self.robots.items():
            robot.advance(self.now)
            if self.link.carries(name):
                report = robot.brief(self.dispatcher.brief(name, self.now), self.now)
                if self.link.carries(name):
                    self.dispatcher.hear(name, report, self.now)
        self.dispatcher.step(self.now)

    def run(self, until: Callable[[], object] | None = None, limit_s: float = 86_400.0) -> None:
        """By default until every order has ended, or none can get any further."""
        ends_at, unstuck_at = self.now + limit_s, self.now
        while not (until() if until else self.dispatcher.finished) and self.now < min(ends_at, unstuck_at + GIVE_UP_S):
            self.tick()
            unstuck_at = unstuck_at if self.dispatcher.stuck() else self.now


def _apart_m(a: Spot, b: Spot) -> float:
    return math.hypot(a.x - b.x, a.y - b.y)
