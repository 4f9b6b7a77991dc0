"""Every pair of a state and an event: first in the tables, and then in a whole mission."""

import itertools

import numpy as np
import pytest
import shapely

from courier.autonomy.mission.mission import Mission
from courier.autonomy.mission.states import (
    ACTIVITY,
    CONTROL,
    DOCKING,
    GAP,
    Activity,
    Control,
    Docking,
    Event,
    Gap,
    Machine,
)
from courier.core.geometry import Pose, Twist
from courier.core.messages import Estimate, Health, Leg, Phase, Route, SafetyMode, SafetyState, Spot
from courier.core.profile import load_profile
from courier.core.readings import Odometry
from courier.core.settings import load_settings
from courier.core.tasks import Action, Brief, Task
from courier.world.features import Feature
from courier.world.model import Level, Place, World

# The specification, by event. A dot means that the state stays, and so it does for any event that is not listed.
RULES = {
    Control: """
                       IDLE     RUNNING     PAUSED      TAKEN_OVER
        NEW_JOB        RUNNING  .           RUNNING     RUNNING
        JOB_OVER       .        IDLE        IDLE        IDLE
        LATCHED        .        PAUSED      .           PAUSED
        OPERATOR       .        TAKEN_OVER  TAKEN_OVER  .
        NO_OPERATOR    .        .           .           RUNNING
        RESUME         .        .           RUNNING     .
    """,
    Activity: """
                           IDLE     DRIVING   LOST      WAITING   QUEUING   SETTLING  AT_STOP    DISPLACED
        SET_OFF            DRIVING  .         DRIVING   DRIVING   DRIVING   DRIVING   DRIVING    DRIVING
        ARRIVED            AT_STOP  AT_STOP   AT_STOP   AT_STOP   AT_STOP   AT_STOP   .          AT_STOP
        JOB_OVER           .        IDLE      IDLE      IDLE      IDLE      IDLE      IDLE       IDLE
        OPERATOR           .        .         DRIVING   DRIVING   DRIVING   DRIVING   .          .
        MOVED_BY_OPERATOR  .        .         .         .         .         .         DISPLACED  .
        POSE_LOST          .        LOST      .         LOST      LOST      LOST      .          .
        PASSAGE_SHUT       .        WAITING   WAITING   .         WAITING   .         .          .
        PLACE_TAKEN        .        QUEUING   QUEUING   QUEUING   .         .         .          .
        OFF_TARGET         .        .         DRIVING   DRIVING   DRIVING   DRIVING   .          .
        ON_TARGET          .        SETTLING  SETTLING  SETTLING  SETTLING  .         .          .
    """,
    Docking: """
                        ON_ROUTE  DOCKING   GIVEN_UP
        NEAR_DOCK       DOCKING   .         .
        FAR_FROM_DOCK   .         ON_ROUTE  .
        DOCKING_FAILED  .         GIVEN_UP  .
    """,
    Gap: """
                    NOT_READY  WATCHING   ASKING
        READY       WATCHING   .          .
        NOT_READY   .          NOT_READY  NOT_READY
        CANNOT_SEE  .          ASKING     .
    """,
}


@pytest.mark.parametrize(("kind", "table"), [(Control, CONTROL), (Activity, ACTIVITY), (Docking, DOCKING), (Gap, GAP)])
def test_every_state_answers_every_event_as_specified_and_only_a_change_restarts_its_clock(kind, table):
    columns, *rows = (line.split() for line in RULES[kind].strip().splitlines())
    changes = {(kind[state], Event[row[0]]): to for row in rows for state, to in zip(columns, row[1:], strict=True)}
    for state, event in itertools.product(kind, Event):
        machine, expected = Machine(table), changes.get((state, event), ".")
        machine.state = state
        machine.fire(event, 7.0)
        assert (machine.state, machine.since) == ((state, 0.0) if expected == "." else (kind[expected], 7.0)), event


PROFILE, SETTINGS = load_profile(), load_settings().mission
DOOR_LINE = [(-10.3, 0), (-9.7, 0)]
DOOR = Feature("door", shapely.LineString(DOOR_LINE), 1.4, name="Door")
WORLD = World("", (Level((-30, -30, 30, 30), (DOOR,)),), (Place("Shop", -20, 0), Place("Hall", 20, 0)))


class Robot:
    """On its way to the hall with a parcel. It is wherever the test puts it, and the gate says what the test wants."""

    def __init__(self):
        self.mission, self.now, self.leases = Mission(WORLD, PROFILE, SETTINGS), 0.0, ("Shop", "Hall")
        self.x, self.health, self.twist, self.gate = -20.0, Health.GOOD, Twist(), {}
        self.task = Task(1, Action.PICKUP, Spot("Shop", -20, 0), "parcel", "2468")
        self.run(3)
        self.run(0.3, x=0.0, task=Task(2, Action.DROPOFF, Spot("Hall", 20, 0), "parcel"))

    def run(self, seconds=0.3, **changes):
        vars(self).update(changes)
        for _ in range(round(seconds * 10)):
            self.now, pose = self.now + 0.1, Pose(self.x)
            gate = {"mode": SafetyMode.CLEAR, "cause": "", "reason": "", "speed_cap_mps": 1.0} | self.gate
            heard = Estimate(self.now, 0, pose, np.eye(3), pose, self.health), Odometry(self.now, pose, self.twist)
            for message in (*heard, SafetyState(self.now, **gate)):
                self.mission.observe(message, self.now)
            self.mission.brief(Brief(self.task, self.leases), self.now)
            self.goal, self.status, *_ = self.mission.step(self.now)
            legs = [Leg(0, np.array(((self.x, 0), (self.task.place.x, 0))))]
            if self.x == AT_DOOR_X:
                legs = [Leg(0, np.array([(self.x, 0)] * 2)), Leg(0, np.array(DOOR_LINE), "door", "Door"), *legs]
            self.mission.observe(Route(self.now, self.goal.id, tuple(legs)), self.now)

    @property
    def state(self):
        return self.mission._control.state, self.mission._activity.state


AT_DOOR_X = -12.0
LATCHED, TAKEN_OVER = {"mode": SafetyMode.EMERGENCY_STOP}, {"taken_over": True}
INTO = {
    Activity.DRIVING: lambda robot: None,
    Activity.LOST: lambda robot: robot.run(health=Health.LOST),
    Activity.WAITING: lambda robot: robot.run(x=AT_DOOR_X),
    Activity.QUEUING: lambda robot: robot.run(x=16.0, leases=()),
    Activity.SETTLING: lambda robot: robot.run(0.5, x=20.0, twist=Twist(0.1)),
    Activity.AT_STOP: lambda robot: robot.run(1, x=20.0),
}


@pytest.fixture(params=INTO, ids=lambda activity: activity.name)
def robot(request):
    robot = Robot()
    INTO[request.param](robot)
    assert robot.state == (Control.RUNNING, request.param)
    return robot


def test_a_stop_holds_the_job_past_every_timeout_and_its_reset_until_it_is_resumed(robot):
    state, phase = robot.state, robot.status.phase
    robot.run(gate=LATCHED)
    assert not robot.mission.resume(robot.now)[0]
    robot.now += 1000
    robot.run(gate={})
    assert (robot.status.paused, robot.status.phase, robot.goal.id) == (True, phase, 0)
    assert robot.mission.resume(robot.now)[0]
    robot.run()
    assert (robot.state, robot.status.failure, robot.status.recoveries) == (state, "", 0)


def test_a_takeover_holds_the_job_past_every_timeout_until_it_is_handed_back(robot):
    state = robot.state
    robot.run(gate=TAKEN_OVER)
    robot.now += 1000
    robot.run()
    assert (robot.status.reason, robot.mission.resume(robot.now)[0]) == ("an operator is driving", False)
    robot.run(gate={})
    assert (robot.state, robot.status.failure, robot.status.recoveries) == (state, "", 0)


@pytest.mark.parametrize("gate", [TAKEN_OVER, TAKEN_OVER | LATCHED])
def test_from_wherever_an_operator_leaves_it_the_robot_goes_to_its_stop(robot, gate):
    robot.run(gate=TAKEN_OVER, x=5.0, twist=Twist(0.5), health=Health.GOOD)
    robot.run(gate=gate, twist=Twist())
    robot.run(gate=gate | {"taken_over": False})
    robot.run(gate={})
    assert robot.mission.resume(robot.now)[0] == ("mode" in gate)  # handing back during a stop resumes nothing
    robot.run()
    assert (robot.status.phase, robot.goal.x) == (Phase.TO_DROPOFF, 20)


@pytest.mark.parametrize("gate", [{}, LATCHED, TAKEN_OVER])
def test_a_cancelled_job_drives_no_further_and_keeps_its_parcel(robot, gate):
    robot.run(gate=gate)
    robot.mission.cancel(robot.now)
    robot.run(gate={})
    assert (robot.state, robot.status.failure, robot.goal.id) == ((Control.IDLE, Activity.IDLE), "cancelled", 0)
    assert [*robot.mission.parcels] == ["parcel"]


def test_a_new_task_during_a_stop_waits_to_be_resumed(robot):
    robot.run(gate=LATCHED)
    robot.run(task=Task(3, Action.RETURN, Spot("Shop", -20, 0), "parcel"))
    robot.run(gate={})
    assert (robot.status.phase, robot.status.paused, robot.goal.id) == (Phase.RETURNING, True, 0)


@pytest.mark.parametrize("gate", [{}, LATCHED, TAKEN_OVER])
def test_the_code_opens_at_the_stop_alone(robot, gate):
    robot.run(gate=gate)
    is_there = robot.state[1] is Activity.AT_STOP
    assert robot.mission.open("2468", robot.now)[0] == is_there
