"""The protocol, between the real two ends, over a link that loses, delays, repeats and reorders."""

import heapq
import itertools
from collections import Counter
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest

from commands import YARD
from courier.autonomy.mission.lease_client import LeaseClient
from courier.core.geometry import Pose, Twist
from courier.core.messages import ConsoleInput, GoAhead, MissionStatus
from courier.core.profile import load_profile
from courier.core.tasks import Brief, Report
from courier.fleet.dispatcher import Dispatcher
from courier.fleet.fleet import Fleet
from courier.fleet.link import Arrival, SimulatedLink
from courier.fleet.protocol import FromRobot
from courier.fleet.store import Store
from courier.fleet.uplink import Uplink
from courier.world.formats.load import load_world

STEP_S, CLOCKS_APART_S = 0.25, 60.0


def report(wants=(), holds=()):
    return Report(0, Pose(), 1.0, 0, MissionStatus(0.0, paused=True), (), tuple(wants), tuple(holds))


class Rover:
    """It goes from one thing to another by the mission's own rules, and may ask for the next from inside the last."""

    def __init__(self, rng):
        self.rng, self.lease_client = rng, LeaseClient()
        self.inside, self.next, self.entered = set(), None, 0
        self.lease_client.renew(Brief(), (), 0.0)

    @property
    def wants(self):
        return self.inside | {self.next} - {None}

    def move(self, now):
        if self.next:
            leave = self.lease_client.leave_for(self.next, now)
            if leave.granted:
                self.inside, self.next, self.entered = {self.next}, None, self.entered + 1
            elif leave.failure:
                self.inside, self.next = set(), None
        elif self.rng.random() < 0.2:
            self.inside = set()
        elif self.rng.random() < 0.3:
            self.next = str(self.rng.choice(sorted({"door", "lift"} - self.inside)))
        self.lease_client.keep(self.wants)

    def answer(self, brief, now):
        self.lease_client.renew(brief, self.wants, now)
        return report(self.wants, self.lease_client.leases | self.inside)


class Rovers:
    def __init__(self, names, rng):
        self.now, self.rovers, self.done = CLOCKS_APART_S, {name: Rover(rng) for name in names}, []

    def advance(self, hurry):
        self.now += STEP_S

    def brief(self, robot, brief, answer):
        answer(self.rovers[robot].answer(brief, self.now))

    def tell(self, robot, message):
        self.done.append(message)

    def call(self, robot, service, reply, code):
        self.done.append(service)
        reply(True, "Done.")


class Air:
    """A `Link` whose every message takes its own time, and may come twice."""

    def __init__(self, names="a", loss=0.0, delay_s=(0.0, 0.0), seed=0):
        self.rng, self.loss, self.delay_s = np.random.default_rng(seed), loss, delay_s
        self.robots, self.now, self.cut, self._order = Rovers(names, self.rng), 0.0, set(), itertools.count()
        self.restart()

    def restart(self):
        """The dispatcher, and so every connection."""
        self._flying, self._arrived = [], []
        self._uplinks = {name: Uplink(name, self.robots, partial(self._reply, name)) for name in self.robots.rovers}
        self.fleet = Fleet(Dispatcher(*site(), Store(), list(self.robots.rovers), "nearest"), self)

    def advance(self, hurry):
        self.now += STEP_S
        self.robots.advance(hurry)
        while self._flying and self._flying[0][0] <= self.now:
            heapq.heappop(self._flying)[2]()
        arrived, self._arrived = self._arrived, []
        return arrived

    def send(self, robot, data):
        self._launch(robot, lambda: self._uplinks[robot].hear(data))

    def _reply(self, robot, data):
        self._launch(robot, lambda: self._arrived.append(Arrival(robot, self.now, data)))

    def _launch(self, robot, land):
        for _ in range(1 + (self.rng.random() < 0.1)):
            if robot not in self.cut and self.rng.random() >= self.loss:
                heapq.heappush(self._flying, (self.now + self.rng.uniform(*self.delay_s), next(self._order), land))

    def run(self, seconds):
        for _ in range(round(seconds / STEP_S)):
            self.fleet.step()


@cache
def site():
    return load_world(YARD), load_profile()


@pytest.mark.parametrize(("loss", "delay_s"), [(0.0, (0, 0)), (0.2, (0.4, 0.6)), (0.2, (0, 1.5)), (0.5, (0, 1))])
@pytest.mark.parametrize("seed", range(2))
def test_no_two_are_ever_in_one_thing_and_all_get_on_through_outages_and_restarts(seed, loss, delay_s):
    air, halfway = Air("abc", loss, delay_s, seed), {}
    rovers = air.robots.rovers
    for step in range(4000):
        if air.rng.random() < 0.002:
            air.restart()
        if air.rng.random() < 0.015:
            air.cut = {name for name in rovers if air.rng.random() < 0.1}
        air.fleet.step()
        for rover in rovers.values():
            rover.move(air.robots.now)
            assert set(Counter(thing for rover in rovers.values() for thing in rover.inside).values()) <= {1}
        if step == 3000:
            halfway = {name: rover.entered for name, rover in rovers.items()}
    assert all(rover.entered > halfway[name] > 10 for name, rover in rovers.items())


def test_a_request_is_done_once_however_often_it_is_sent():
    air, answers = Air(loss=0.2, delay_s=(0.4, 0.6)), []
    for _ in range(20):
        air.run(12)
        air.fleet.call("a", "release", lambda *answer: answers.append(answer))
    air.run(12)
    assert air.robots.done == ["release"] * 20 and answers == [(True, "Done.")] * 20


@pytest.mark.parametrize(("delay_s", "obeyed"), [(0.0, {GoAhead, ConsoleInput}), (0.5, {GoAhead}), (1.5, set())])
def test_a_go_ahead_and_the_stick_count_only_while_they_are_fresh(delay_s, obeyed):
    air = Air(delay_s=(delay_s, delay_s))
    air.run(10)
    air.fleet.call("a", "go_ahead", lambda *_: None, "West crossing")
    air.fleet.drive("a", Twist(0.5, 0.0))
    air.run(10)
    assert set(map(type, air.robots.done)) == obeyed


def test_a_request_that_an_outage_held_up_is_never_done_and_none_is_done_for_another_task():
    air, answers = Air(), []
    air.run(2)
    air.cut = {"a"}
    air.fleet.call("a", "resume", lambda *answer: answers.append(answer))
    air.run(6)
    air.cut = set()
    air.run(2)
    air.fleet.call("a", "unlock", lambda *answer: answers.append(answer), "1234", task=7)
    air.run(2)
    assert (air.robots.done, answers) == ([], [(False, "The robot has gone on to another task.")])


@pytest.mark.parametrize("nonsense", [{"level": 9}, {"pose": Pose(1e300, 0)}, {"task": 2**70}, {"payload_kg": np.inf}])
def test_a_robots_nonsense_is_named_and_ends_nothing(nonsense, caplog):
    air = Air()
    air.run(2)
    for data in (b"\xff[", FromRobot(number=99, answers=1, report=replace(report(), **nonsense)).encode()):
        air._arrived.append(Arrival("a", air.now, data))
    air.run(2)
    assert caplog.text.count("was refused") == 2 and air.fleet.dispatcher.robot("a").heard_at > 3


def test_the_simulated_link_loses_its_share():
    link = SimulatedLink(Rovers("a", None), "a", 0.2, np.random.default_rng(0))
    for _ in range(10_000):
        link.send("a", b'{"stop": true}')
    assert len(link.robots.done) == link.sent - link.lost == pytest.approx(8000, abs=120)
