"""The graph model: the real dispatcher, with robots that are points on the roadmap.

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
from courier.core.energy import CHARGE_PER_S
from courier.core.geometry import Pose
from courier.core.messages import MissionStatus, Phase, Spot
from courier.core.settings import Settings, load_settings
from courier.core.tasks import Action, Brief, Report, Task
from courier.fleet.dispatcher import Dispatcher
from courier.fleet.journeys import journey, passages_on
from courier.fleet.travel import Travel

TICK_S = 1.0
DRAIN = 0.7  # of what the dispatcher allows for, as fitted to simulated fleets
COMING_SHAPE = 4.0  # of a gamma distribution: one recipient in twenty takes twice the mean
GIVE_UP_S = 600.0  # after the dispatcher has said for this long that it is stuck


def coming_s(settings: Settings, seed: int, order: str) -> float:
    """How long a simulated recipient keeps the robot waiting."""
    rng = np.random.default_rng((seed, zlib.crc32(f"coming {order}".encode())))
    return rng.gamma(COMING_SHAPE, settings.handover.coming_s / COMING_SHAPE)


class GraphRobot:
    def __init__(
        self, travel: Travel, place: Spot, name: str, seed: int, absent: Collection[str], settings: Settings
    ) -> None:
        """Nobody comes for the parcels at the places in `absent`."""
        self.place, self.charge, self.stopped = place, 1.0, False
        self.aboard: dict[str, str] = {}  # each order's code
        self.done: list[Task] = []
        self.driven_m = self.working_s = self.charging_s = 0.0
        self.assists = 0
        self._travel, self._absent, self._settings, self._lease_client = travel, absent, settings, LeaseClient()
        self._seed, self._rng = seed, np.random.default_rng((seed, zlib.crc32(name.encode())))
        self._open_until = self._serving_s = 0.0
        self._drain = [DRAIN * travel.charge_for(*one).item() for one in np.eye(2)]  # by the metre, and the second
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
        compartments = self._settings.mission.compartments
        return Report(*standing, tuple(self.aboard), wants, holds, self.stopped, compartments=compartments)

    @property
    def is_idle(self) -> bool:
        return self._phase in (Phase.IDLE, Phase.DONE, Phase.CHARGING)

    def advance(self, now: float, tick_s: float = TICK_S) -> None:
        before, (driving, serving), is_open = self.place, PHASES[self._task.action], now <= self._open_until
        self.working_s += tick_s * bool(is_open or (self._task.order and self._phase in (driving, serving)))
        self.charging_s += tick_s * (self._phase in PHASES[Action.CHARGE])
        if not (self.stopped or is_open) and self.charge > 0:
            if self._phase is driving:
                self._drive(now, tick_s)
            elif self._phase is serving and serving is not Phase.DONE:
                self._serve(now, tick_s)
        self.driven_m += (metres := _apart_m(before, self.place))
        is_charging = any(_apart_m(self.place, charger) < 0.5 for charger in self._travel.chargers)
        change = CHARGE_PER_S * tick_s if is_charging else -metres * self._drain[0] - tick_s * self._drain[1]
        self.charge = min(1.0, max(0.0, self.charge + change))

    def fail(self, failure: str) -> None:
        self._phase, self._failure, self._spans = Phase.FAILED, failure, {}

    def _take_on(self, task: Task) -> None:
        self._task, self._phase, self._failure, self._elapsed_s = task, PHASES[task.action][0], "", 0.0
        self._way = journey(self._travel, self.place, task.place, task.via, self._rng)
        self._spans, self._serving_s = passages_on(self._travel, self._way), task.open_s
        if task.action is Action.DROPOFF:
            is_absent = task.place.name in self._absent
            self._serving_s = math.inf if is_absent else coming_s(self._settings, self._seed, task.order)
        self._spans[task.place.name] = max(0.0, self._way.times[-1] - QUEUE_M / self._travel.speed_mps), math.inf
        if task.action is Action.DROPOFF and task.order not in self.aboard:
            self.fail("no_parcel")

    def _wants(self) -> tuple[str, ...]:
        notice_s = (ASK_FOR_PLACE_M - QUEUE_M) / self._travel.speed_mps
        ahead = (
            name for name, (enters, leaves) in self._spans.items() if enters - notice_s <= self._elapsed_s <= leaves
        )
        return tuple(filter(None, dict.fromkeys((*self._inside, *ahead))))

    def _drive(self, now: float, tick_s: float) -> None:
        way, place, reached_s = self._way, self._task.place, self._elapsed_s + tick_s
        for name, (enters, _) in self._spans.items():
            if name and self._elapsed_s <= enters < reached_s and name not in self._inside:
                if (leave := self._lease_client.leave_for(name, now)).failure:
                    self.fail(leave.failure)
                    return
                reached_s = reached_s if leave.granted else enters
        level = way.levels.item(way.times.searchsorted(reached_s, "right") - 1)
        x, y = way.at(reached_s).tolist()
        self.assists += sum(self._elapsed_s <= at < reached_s for at in way.assists)
        self._elapsed_s, self.place = reached_s, Spot("", x, y, level)
        self._inside = {name: spot for name, spot in self._inside.items() if _apart_m(spot, self.place) < LEFT_PLACE_M}
        if reached_s > self._spans[place.name][0]:
            self._inside[place.name] = place
        self._lease_client.keep(self._wants())
        if reached_s > way.times[-1]:
            self._phase, self._elapsed_s, self._spans = PHASES[self._task.action][1], 0.0, {}

    def _serve(self, now: float, tick_s: float) -> None:
        task, self._elapsed_s = self._task, self._elapsed_s + tick_s
        if task.action is Action.DROPOFF and self._elapsed_s > self._settings.mission.recipient_wait_s:
            self.fail("no_recipient")
        elif self.charge >= task.charge if task.action is Action.CHARGE else self._elapsed_s >= self._serving_s:
            self._phase, self._open_until = Phase.DONE, now + task.open_s * (task.action is Action.DROPOFF)
            self.done.append(task)
            if task.action is Action.PICKUP:
                self.aboard[task.order] = task.code
            else:
                self.aboard.pop(task.order, None)


def make_robots(
    travel: Travel,
    names: Sequence[str],
    places: Sequence[Spot],
    seed: int,
    absent: Collection[str] = (),
    settings: Settings | None = None,
) -> dict[str, GraphRobot]:
    """The robots start at the places in turn."""
    settings = settings or load_settings()
    return {
        name: GraphRobot(travel, places[n % len(places)], name, seed, absent, settings) for n, name in enumerate(names)
    }


class GraphFleet:
    def __init__(self, dispatcher: Dispatcher, robots: dict[str, GraphRobot], loss: float = 0.0, seed: int = 0) -> None:
        self.dispatcher, self.robots, self._loss, self._rng = dispatcher, robots, loss, np.random.default_rng(seed)
        self.now, self.cut = dispatcher.store.clock, set[str]()

    def tick(self, tick_s: float = TICK_S) -> None:
        self.now += tick_s
        for name, robot in self.robots.items():
            robot.advance(self.now, tick_s)
            if name not in self.cut and self._rng.random() >= self._loss:
                report = robot.brief(self.dispatcher.brief(name, self.now), self.now)
                if self._rng.random() >= self._loss:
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
