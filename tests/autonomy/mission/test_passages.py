"""The mission at passages and chargers, and in a fleet. The test plays the building, and puts the robot."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely

from commands import YARD
from courier.autonomy.mission.mission import Mission, Order
from courier.autonomy.mission.transits import DOOR_PATIENCE_S, LIFT_PATIENCE_S
from courier.autonomy.planning.planner import Planner
from courier.core.energy import RESERVE
from courier.core.geometry import Pose
from courier.core.messages import (
    Announcement,
    Compartment,
    Estimate,
    Floor,
    Goal,
    Health,
    Lights,
    MissionStatus,
    PassageRequest,
    PassageState,
    Phase,
    Spot,
)
from courier.core.profile import load_profile
from courier.core.readings import Battery
from courier.core.settings import load_settings
from courier.core.tasks import LINK_TIMEOUT_S, Action, Brief, Task
from courier.world.features import Feature
from courier.world.formats.load import load_world
from courier.world.model import Level, Place, World
from courier.world.routing import Ways

WORLD, PROFILE, SETTINGS = load_world(Path(YARD).with_name("hall.yaml")), load_profile(), load_settings()
PORCH, CHARGER, OFFICE = WORLD.places
WAYS = Ways(WORLD, PROFILE)
DOOR, LIFT = "Front door", "Lift"
AT_DOOR, AT_LIFT, IN_CAR = (-2.1, -1.1), (3.2, -1.1), (6.05, 0.0)


class Robot:
    def __init__(self, ways=WAYS, compartments=1):
        settings = SETTINGS.changed(mission={"compartments": compartments}).mission
        self.mission, self.now, self.said = Mission(ways.world, PROFILE, settings), 0.0, []
        self._planner, self._asked = Planner(ways, ways.profile, SETTINGS.planning), None
        self.stand(ways.world.places[0].xy, 0.1)

    def stand(self, xy, seconds, level=0, answer=None, charge=None, brief=None):
        """`answer` is the building's: a name, a level and whether it is open."""
        for _ in range(round(seconds * 10)):
            self.now += 0.1
            heard = [Estimate(self.now, level, Pose(*xy), np.eye(3) / 100, Pose(*xy), Health.GOOD)]
            heard += [PassageState(self.now, *answer)] if answer else []
            heard += [Battery(self.now, charge, 24.0, 30.0)] if charge else []
            for message in heard:
                self.mission.observe(message, self.now)
            self.report = brief and self.mission.brief(brief, self.now)
            self.out = {type(message): message for message in self.mission.step(self.now)}
            self.goal, self.status = self.out[Goal], self.out[MissionStatus]
            self.said += [self.out[Announcement].text] if Announcement in self.out else []
            self.lights = self.out[Lights].pattern if Lights in self.out else self.lights
            asked = tuple(xy), level, self.goal.id, self.goal.through, self.goal.shunned
            if self.goal.id and asked != self._asked:
                self.route = self._planner.plan(Pose(*xy), self.goal, np.empty((0, 2)), self.now, level)
                self.mission.observe(self.route, self.now)
            self._asked = asked

    @property
    def request(self):
        return (request := self.out.get(PassageRequest)) and (request.name, request.level)


@pytest.fixture
def robot():
    robot = Robot()
    robot.mission.deliver(Order(PORCH, OFFICE, "1234"), robot.now)
    robot.stand(PORCH.xy, 2)
    return robot


def test_it_goes_through_a_door_only_while_that_is_open_and_holds_it_until_it_is_clear(robot):
    robot.stand(AT_DOOR, 10, answer=(DOOR, 0, False))
    assert (robot.request, robot.goal.through, robot.goal.attempt) == ((DOOR, 0), (), 0)
    assert (robot.status.reason, robot.lights) == ("waiting for the door", "waiting")
    robot.stand(AT_DOOR, 0.3, answer=(DOOR, 0, True))
    assert robot.goal.through == (DOOR,)
    robot.stand(AT_DOOR, 2)  # the building falls silent
    assert robot.goal.through == ()
    robot.stand((0, 0), 0.3, answer=(DOOR, 0, True))
    robot.mission.cancel(robot.now)
    robot.stand((0.8, 0), 5)
    assert robot.request == (DOOR, 0)
    robot.stand((2, 0), 0.1)
    assert robot.request is None


@pytest.mark.parametrize(("answer", "wait_s"), [(None, DOOR_PATIENCE_S), ((DOOR, 0, False, False), 0)])
def test_a_door_that_stays_shut_sends_the_parcel_back(robot, answer, wait_s):
    robot.stand(AT_DOOR, wait_s + 1, answer=answer)
    assert (robot.status.phase, robot.status.failure, robot.goal.x) == (Phase.RETURNING, "door_failed", PORCH.x)


@pytest.mark.parametrize(
    ("range_m", "street_ends_at_m", "crossings"), [(30, 10, ["Near"]), (15, 10, []), (15, 20, ["Near"])]
)
def test_crossings_that_the_lidar_is_too_short_for_are_gone_round_if_they_can_be(range_m, street_ends_at_m, crossings):
    street = Feature("street", shapely.LineString([(-20, 0), (street_ends_at_m, 0)]), 4.6)
    lines = {name: shapely.LineString([(x, -2.3), (x, 2.3)]) for name, x in (("Near", 0), ("Far", 6))}
    level = Level((-20, -8, 20, 8), (street, *(Feature("crossing", line, name=name) for name, line in lines.items())))
    here, there = Place("Here", -8, -5), Place("There", 0, 5)
    robot = Robot(Ways(World("", (level,), (here, there)), PROFILE.changed(lidar={"range_max_m": range_m})))
    robot.mission.deliver(Order(None, there, "1234"), robot.now)
    robot.stand(here.xy, SETTINGS.mission.loading_s + 1)
    assert [leg.name for leg in robot.route.legs if leg.name] == crossings
    assert robot.route.legs[-1].points[-1] == pytest.approx(there.xy)
    assert (robot.status.phase, robot.status.failure) == (Phase.TO_DROPOFF, "")


def get_in(robot):
    robot.stand(AT_LIFT, 1, answer=(LIFT, 1, True))  # open, but upstairs
    assert (robot.request, robot.goal.through) == ((LIFT, 0), ())
    robot.stand(AT_LIFT, 0.5, answer=(LIFT, 0, True))
    robot.stand((5.3, 0), 0.5, answer=(LIFT, 0, True))
    assert robot.request == (LIFT, 0)  # its tail is still in the doorway
    robot.stand(IN_CAR, 0.5, answer=(LIFT, 0, True))
    assert (robot.request, robot.goal.id) == ((LIFT, 1), 0)


def test_it_changes_floor_only_when_the_lift_says_so(robot):
    get_in(robot)
    robot.stand(IN_CAR, 20, answer=(LIFT, -1, False))
    assert (Floor in robot.out, robot.status.reason) == (False, "riding the lift")
    robot.stand(IN_CAR, 0.5, answer=(LIFT, 1, True))
    assert (robot.out[Floor].level, robot.goal.id) == (1, 0)
    robot.stand(IN_CAR, 0.5, level=1, answer=(LIFT, 1, True))
    assert (robot.request, robot.goal.x, robot.status.recoveries) == ((LIFT, 1), OFFICE.x, 0)
    assert robot.said == ["Please load the parcel.", "Riding the lift."]


def test_it_gets_out_of_a_lift_that_will_not_leave(robot):
    get_in(robot)
    robot.stand(IN_CAR, LIFT_PATIENCE_S + 1, answer=(LIFT, 0, True))
    assert (robot.status.phase, robot.status.failure, robot.request) == (Phase.RETURNING, "lift_failed", (LIFT, 0))


def test_it_calls_for_help_in_a_lift_that_sticks(robot):
    get_in(robot)
    robot.stand(IN_CAR, LIFT_PATIENCE_S + 1, answer=(LIFT, -1, False))
    assert (robot.status.failure, robot.lights, robot.said[-1]) == ("trapped", "help", "I need help.")


@pytest.mark.parametrize(("charge", "phase"), [(0.5, Phase.LOADING), (RESERVE, Phase.TO_CHARGER)])
def test_it_charges_first_if_the_delivery_could_strand_it(charge, phase):
    robot = Robot()
    robot.mission.deliver(Order(None, OFFICE, "1234"), robot.now)
    robot.stand(PORCH.xy, 0.3, charge=charge)
    assert robot.status.phase is phase


def test_it_leaves_the_charger_with_enough_and_gives_up_on_a_dead_one():
    for charge, outcome in ((0.2, (Phase.TO_PICKUP, "")), (0.05, (Phase.FAILED, "not_charging"))):
        robot = Robot()
        robot.mission.deliver(Order(None, OFFICE, "1234"), robot.now)
        robot.stand(PORCH.xy, 0.3, charge=0.05)
        robot.stand(CHARGER.xy, 2, charge=0.05)
        assert robot.status.phase is Phase.CHARGING
        robot.stand(CHARGER.xy, 1 if charge > 0.05 else 125, charge=charge)
        assert (robot.status.phase, robot.status.failure) == outcome


def task(number, action, place, order="", code=""):
    return Task(number, action, Spot(place.name, place.x, place.y, place.level), order, code)


def test_in_a_fleet_a_door_needs_a_lease_that_is_fresh():
    robot, upstairs, opened = Robot(), task(1, Action.PARK, OFFICE), (DOOR, 0, True)
    robot.stand(AT_DOOR, 60, answer=opened, brief=Brief(upstairs))
    assert (robot.report.wants, robot.report.holds, robot.request, robot.goal.through) == ((DOOR,), (), None, ())
    robot.stand(AT_DOOR, 0.1, answer=opened, brief=Brief(upstairs, (DOOR,)))
    assert (robot.report.holds, robot.goal.through) == ((DOOR,), (DOOR,))
    robot.stand(AT_DOOR, LINK_TIMEOUT_S + 0.5, answer=opened)
    assert (robot.goal.through, robot.status.reason) == ((), "waiting to hear from the dispatcher")
    robot.stand(AT_DOOR, 1, brief=Brief(upstairs, refused=(DOOR,)))
    assert robot.status.failure == "way_taken"


def test_in_a_fleet_each_parcel_opens_for_its_own_code_and_no_task_is_done_twice():
    robot = Robot(compartments=2)
    for number, order in enumerate("ab", 1):
        robot.stand(PORCH.xy, 3, brief=Brief(task(number, Action.PICKUP, PORCH, order, order * 4), ("Porch",)))
    assert (robot.report.aboard, robot.report.task, robot.status.job) == (("a", "b"), 2, 2)
    dropoff = task(3, Action.DROPOFF, CHARGER, "b")
    robot.stand(PORCH.xy, 1, brief=Brief(dropoff))
    assert (robot.goal.id, robot.status.reason) == (0, "waiting its turn at Charger")
    robot.stand(CHARGER.xy, 1, brief=Brief(dropoff, ("Charger",)))
    assert [robot.mission.open(code, robot.now)[0] for code in ("aaaa", "bbbb")] == [False, True]
    robot.stand(CHARGER.xy, 1, brief=Brief(dropoff, ("Charger",)))
    assert (robot.report.aboard, robot.report.wants, robot.status.phase) == (("a",), ("Charger",), Phase.DONE)
    assert "aaaa" not in repr(robot.report)


def loaded(compartments, orders):
    robot = Robot(compartments=compartments)
    for number, order in enumerate(orders, 1):
        robot.stand(PORCH.xy, 3, brief=Brief(task(number, Action.PICKUP, PORCH, order, order * 4), ("Porch",)))
    return robot


def test_no_second_parcel_goes_behind_one_lock():
    robot = loaded(1, "ab")
    assert (robot.report.aboard, robot.status.failure, robot.out[Compartment].locked) == (("a",), "no_room", True)


def test_a_code_unlocks_only_its_own_compartment_and_the_robot_stands_while_that_is_open():
    robot = loaded(3, "abc")
    robot.stand(CHARGER.xy, 1, brief=Brief(replace(task(4, Action.DROPOFF, CHARGER, "b"), open_s=15), ("Charger",)))
    assert robot.out[Compartment].unlocked == 0
    assert robot.mission.open("bbbb", robot.now) == (True, "Compartment 2 is open.")
    onward = Brief(task(5, Action.DROPOFF, OFFICE, "a"))
    robot.stand(CHARGER.xy, 14, brief=onward)
    assert (robot.out[Compartment].locked, robot.out[Compartment].unlocked, robot.goal.id) == (True, 0b010, 0)
    robot.stand(CHARGER.xy, 2, brief=onward)
    assert (robot.out[Compartment].unlocked, robot.goal.id > 0) == (0, True)


def test_after_a_restart_it_reports_the_stop_that_it_had_made_and_does_not_make_it_again():
    def restarted(robot, brief):
        again = Robot()
        again.mission.parcels.update(robot.mission.parcels)
        again.mission.receipt = robot.mission.receipt
        again.stand(CHARGER.xy, 0.1, brief=brief)
        return again

    robot = restarted(loaded(1, "a"), Brief(task(1, Action.PICKUP, PORCH, "a", "aaaa")))
    assert (robot.report.status.phase, robot.report.aboard) == (Phase.DONE, ("a",))
    robot.stand(CHARGER.xy, 1, brief=(dropoff := Brief(task(2, Action.DROPOFF, CHARGER, "a"), ("Charger",))))
    assert robot.mission.open("aaaa", robot.now)[0]
    report = restarted(robot, dropoff).report
    assert (report.task, report.status.phase, report.aboard) == (2, Phase.DONE, ())
