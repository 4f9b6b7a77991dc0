"""What an operator presses, over a link that loses it."""

import shutil

import numpy as np
import pytest

from commands import YARD
from courier.core.geometry import Pose
from courier.core.messages import MissionStatus, Site
from courier.core.profile import load_profile
from courier.core.readings import StopRequest
from courier.core.tasks import Report
from courier.fleet.dispatcher import Dispatcher
from courier.fleet.fleet import Fleet
from courier.fleet.link import SimulatedLink
from courier.fleet.orders import Request
from courier.fleet.store import Store
from courier.world.formats.load import load_world

NAMES = ("ada", "bo", "cy")


class Statues:
    """They never move, and they latch a stop as the gate does."""

    def __init__(self):
        self.now, self.latched, self.told = 0.0, set(), {name: [] for name in NAMES}

    def advance(self, hurry):
        self.now += 0.1

    def brief(self, robot, brief, answer):
        pose = Pose(3.0 * NAMES.index(robot), 0.0)
        answer(Report(0, pose, 1.0, 0, MissionStatus(self.now), stopped=robot in self.latched))

    def tell(self, robot, message):
        self.told[robot].append(message)
        self.latched |= {robot} if isinstance(message, StopRequest) else set()

    def call(self, robot, service, reply, code):
        self.latched.discard(robot)
        reply(True, "Reset.")


def link(loss=0.0):
    return SimulatedLink(Statues(), NAMES, loss, np.random.default_rng(0))


@pytest.fixture
def fleet():
    with Store() as store:
        dispatcher = Dispatcher(load_world(YARD), load_profile(), store, NAMES, "nearest")
        yield Fleet(dispatcher, link(0.5))


def run(fleet, seconds):
    for _ in range(10 * seconds):
        fleet.step()


def test_a_stop_is_pressed_until_each_robot_confirms_it_and_then_no_more(fleet):
    fleet.link.cut, answers = {"cy"}, []
    fleet.stop()
    run(fleet, 15)
    assert fleet.link.robots.latched == {"ada", "bo"}
    fleet.call("cy", "reset", lambda *answer: answers.append(answer))
    assert answers == [(False, "Not reset: it has yet to confirm the stop.")]

    fleet.link.cut = set()
    run(fleet, 15)
    assert fleet.link.robots.latched == set(NAMES)
    fleet.call("ada", "reset", lambda *answer: answers.append(answer))
    run(fleet, 10)
    assert answers[1:] == [(True, "Reset.")]
    assert fleet.link.robots.latched == {"bo", "cy"}


def test_a_closed_path_reaches_a_robot_whose_link_was_down(fleet):
    fleet.link.cut, site = {"cy"}, Site(0.0, (), ())
    fleet.show_site(site)
    run(fleet, 40)
    assert {name: set(told) for name, told in fleet.link.robots.told.items()} == {
        "ada": {site},
        "bo": {site},
        "cy": set(),
    }
    fleet.link.cut = set()
    run(fleet, 40)
    assert site in fleet.link.robots.told["cy"]


def test_a_stop_and_the_clock_outlive_a_restart_until_each_robot_is_reset(fleet):
    def restarted():
        return Fleet(fleet.dispatcher, link())

    fleet.stop()
    run(fleet, 60)
    run(again := restarted(), 2)
    assert (again.link.robots.latched, again.now > 55) == (set(NAMES), True)
    again.call("ada", "reset", lambda *_: None)
    run(again, 2)
    run(again := restarted(), 2)
    assert again.link.robots.latched == {"bo", "cy"}


def test_a_stop_and_an_orders_times_are_on_the_disk_when_the_fleet_is_killed(tmp_path):
    def fleet_on(store):
        dispatcher = Dispatcher(load_world(YARD), load_profile(), store, NAMES, "nearest")
        return Fleet(dispatcher, link())

    (tmp_path / "run").mkdir()
    with Store(tmp_path / "run/orders.sqlite") as store:
        run(fleet := fleet_on(store), 60)
        order = fleet.dispatcher.submit(Request("Post Room", "Lecture Hall", ready=300, deadline=900), fleet.now)
        run(fleet, 30)
        fleet.stop()
        shutil.copytree(tmp_path / "run", tmp_path / "killed")  # as it is before any further step, and with no closing
    with Store(tmp_path / "killed/orders.sqlite") as store:
        run(again := fleet_on(store), 2)
        kept = again.dispatcher.store.order(order.id)
        assert again.link.robots.latched == set(NAMES)
        assert (kept.ready - again.now, kept.deadline - again.now) == pytest.approx((208, 808), abs=0.5)
