import math

import numpy as np
import pytest

from courier.autonomy.mission.mission import Mission, Order
from courier.core.errors import InputError
from courier.core.geometry import Pose
from courier.core.messages import Estimate, GoalRequest, Health, Leg, People, Phase, Route, SafetyMode, SafetyState
from courier.core.profile import load_profile
from courier.core.readings import Battery
from courier.core.settings import load_settings
from courier.world.model import Level, Place, World

SETTINGS = load_settings().mission
FIELD = World("field", (Level((-30.0, -30.0, 30.0, 30.0)),))
ORDER = Order(Place("shop", 5, 0), Place("hall", 20, 0), code="2468")


class Robot:
    """A mission, and a robot that is simply wherever the test puts it."""

    def __init__(self):
        self.mission, self.now = Mission(FIELD, load_profile(), SETTINGS), 0.0
        self.shift = (0.0, 0.0)
        self.stand(0, 0.1)

    def stand(self, x, seconds, health=Health.GOOD, route_failure=None):
        for _ in range(round(seconds * 10)):
            self.now += 0.1
            self.mission.observe(Estimate(self.now, 0, Pose(x), np.eye(3), Pose(x), health, "", self.shift), self.now)
            self.goal, self.status, self.compartment, *self.others = self.mission.step(self.now)
            legs = () if route_failure else (Leg(0, np.array(((x, 0), (self.goal.x, 0)))),)
            self.mission.observe(Route(self.now, self.goal.id, legs, route_failure or ""), self.now)
        return self.status.phase


@pytest.fixture
def loaded():
    robot = Robot()
    robot.mission.deliver(ORDER, robot.now)
    robot.stand(5, 2)
    return robot


def test_a_delivery_collects_locks_drives_and_opens_for_the_code():
    robot = Robot()
    robot.mission.deliver(ORDER, robot.now)
    assert (robot.stand(0, 1), robot.goal.x, robot.compartment.locked) == (Phase.TO_PICKUP, 5, False)
    assert (robot.stand(5, 0.5), robot.goal.id) == (Phase.LOADING, 0)
    assert (robot.stand(5, 1), robot.goal.x, robot.compartment.locked) == (Phase.TO_DROPOFF, 20, True)
    assert not robot.mission.open("2468", robot.now)[0]  # not on the way
    assert robot.stand(20, 1) is Phase.AWAITING_CODE
    assert not robot.mission.open("1357", robot.now)[0]
    assert (robot.stand(20, 1), robot.compartment.locked) == (Phase.AWAITING_CODE, True)
    assert robot.mission.open("2468", robot.now)[0]
    assert (robot.stand(20, 1), robot.compartment.locked) == (Phase.DONE, False)


@pytest.mark.parametrize(("shadow", "phase"), [(False, Phase.FAILED), (True, Phase.TO_DROPOFF)])
def test_a_shadow_does_not_take_the_real_drivers_rest_for_a_stall(loaded, shadow, phase):
    loaded.mission.observe(SafetyState(loaded.now, SafetyMode.CLEAR, "", "", 1.0, shadow=shadow), loaded.now)
    assert (loaded.stand(9, 130), loaded.status.recoveries == 0) == (phase, shadow)


def test_guessing_is_limited_and_the_code_is_never_shown(loaded):
    loaded.stand(20, 1)
    for guess in range(SETTINGS.max_wrong_codes):
        loaded.mission.open(str(guess), loaded.now)
    assert not loaded.mission.open("2468", loaded.now)[0]
    loaded.stand(20, 0.1)
    assert (loaded.status.failure, loaded.compartment.locked) == ("wrong_code", True)
    assert "2468" not in repr(ORDER) + repr(loaded.status)


def test_a_cancelled_delivery_stops_and_keeps_its_parcel_for_the_code(loaded):
    loaded.mission.cancel(loaded.now)
    loaded.stand(9, 0.1)
    assert (loaded.status.failure, loaded.goal.id, loaded.compartment.locked) == ("cancelled", 0, True)
    assert loaded.mission.open("2468", loaded.now)[0]


def test_a_stall_is_retried_and_progress_forgives_it(loaded):
    loaded.stand(6, 2.5 * SETTINGS.stall_s)
    assert (loaded.goal.attempt, bool(loaded.status.reason)) == (2, True)
    loaded.stand(12, 1)
    assert (loaded.goal.attempt, loaded.status.recoveries, loaded.status.reason) == (0, 2, "")


@pytest.mark.parametrize(
    ("situation", "failure"),
    [
        ({}, "no_progress"),
        ({"route_failure": "no_path"}, "no_path"),
        ({"route_failure": "goal_occupied"}, "goal_occupied"),
        ({"health": Health.LOST}, "lost"),
    ],
)
def test_failures_are_typed(loaded, situation, failure):
    assert loaded.stand(6, (SETTINGS.max_recoveries + 2) * SETTINGS.stall_s, **situation) is Phase.FAILED
    assert loaded.status.failure == failure


def test_an_absent_recipient_means_a_return_trip(loaded):
    assert loaded.stand(20, SETTINGS.recipient_wait_s + 2) is Phase.RETURNING
    assert (loaded.status.failure, loaded.compartment.locked, loaded.goal.x) == ("no_recipient", True, 5)
    assert not loaded.mission.open("2468", loaded.now)[0]
    assert loaded.stand(5, 2) is Phase.FAILED
    assert (loaded.status.failure, loaded.status.returned, loaded.compartment.locked) == ("no_recipient", True, False)


def test_a_goal_replaces_a_goal_but_not_a_delivery(loaded):
    with pytest.raises(InputError, match="busy"):
        loaded.mission.observe(GoalRequest(0.0, Pose(1, 1)), loaded.now)
    idle = Robot()
    for x in (3, 7):
        idle.mission.go_to(Pose(x, 0, math.nan), idle.now)
    assert (idle.stand(3, 1), idle.stand(7, 1)) == (Phase.TO_GOAL, Phase.DONE)


def test_a_delivery_is_driven_with_care_and_a_plain_goal_is_not(loaded):
    robot = Robot()
    robot.mission.go_to(Pose(5, 0, math.nan), robot.now)
    robot.stand(0, 0.2)
    assert robot.goal.x == 5


def test_near_its_place_it_allows_for_misplaced_walls_unless_that_leaves_no_way(loaded):
    loaded.shift = (0.4, 0.0)
    loaded.stand(10, 1)
    assert loaded.goal.x == 20
    loaded.stand(17, 1)
    assert loaded.goal.x == pytest.approx(19.6)
    loaded.stand(17, 0.2, route_failure="goal_occupied")
    assert (loaded.stand(17, 1), loaded.goal.x) == (Phase.TO_DROPOFF, 20)


def test_waiting_among_people_is_not_soon_a_stall(loaded):
    beside = np.array([[7.0, 0.0]])
    loaded.stand(6, 0.2)
    loaded.mission.observe(People(loaded.now, np.arange(1), beside, 0 * beside, np.ones(1), np.ones(1)), loaded.now)
    loaded.stand(6, 2.5 * SETTINGS.stall_s)
    assert (loaded.goal.attempt, loaded.status.reason) == (0, "waiting for people to pass")


def test_no_new_code_opens_an_old_parcel_and_an_operator_can_get_at_a_barred_one(loaded):
    assert not loaded.mission.release(loaded.now)[0]  # not on the move
    loaded.mission.cancel(loaded.now)
    for _ in range(SETTINGS.max_wrong_codes):
        loaded.mission.open("guess", loaded.now)
    with pytest.raises(InputError, match="still aboard"):
        loaded.mission.deliver(Order(None, ORDER.dropoff, "mine"), loaded.now)
    assert (loaded.mission.open("2468", loaded.now)[0], loaded.mission.release(loaded.now)[0]) == (False, True)
    loaded.stand(9, 0.1)
    assert not loaded.compartment.locked


@pytest.mark.parametrize(("charge", "failure"), [(math.nan, ""), (0.0, "low_battery")])
def test_a_battery_that_reports_no_charge_is_not_taken_for_a_flat_one(charge, failure):
    robot = Robot()
    robot.mission.observe(Battery(robot.now, charge, 24.0, 30.0), robot.now)
    robot.mission.deliver(ORDER, robot.now)
    robot.stand(0, 1)
    assert robot.status.failure == failure
