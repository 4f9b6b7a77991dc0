"""Taking a delivery over and handing it back, with the whole stack in PyBullet."""

from types import SimpleNamespace

import pytest

from courier.autonomy.mission.mission import Order
from courier.autonomy.safety.gate import Gate
from courier.core.geometry import Pose, Twist
from courier.core.messages import Autonomy, AutonomyRequest, OperatorInput, Phase
from courier.core.profile import load_profile
from courier.core.readings import Estop, Ground
from courier.core.settings import load_settings
from courier.runs.delivery import is_over
from courier.world.model import Place
from drives import start_run

DOOR = Place("door", 5.0, 0.0)
HAND_BACK = AutonomyRequest(0.0, Autonomy.AUTONOMOUS)


@pytest.fixture
def run():
    with start_run((-8, -8, 12, 8), Pose()) as run:
        yield run


def wait(run, seconds, until=lambda: False, stick=None):
    deadline = run.now + seconds
    while run.now < deadline and not until():
        if stick:
            run.send(OperatorInput(0.0, stick))
        run.tick()
    return until()


def test_a_delivery_waits_for_the_operator_and_goes_on_from_where_they_leave_the_robot(run):
    def waits_at_the_door():
        return run.log.status.phase is Phase.AWAITING_CODE and run.robot.state.pose.distance(Pose(5, 0)) < 0.4

    run.stack.mission.deliver(Order(None, DOOR, "4711"), run.now)
    assert wait(run, 10, lambda: run.robot.state.twist.v > 1.0)
    taken_at = run.now
    wait(run, 3, stick=Twist(0.8, 0.6))
    run.send(Estop(0.0, True))
    run.send(Estop(0.0, False))
    wait(run, 1.5)
    assert run.stack.gate.reset(run.now)[0]
    left_at = run.robot.state.pose
    wait(run, 6)  # longer than a stall that would start a recovery
    status = run.log.status
    assert left_at.y > 1 and run.robot.state.pose.distance(left_at) < 0.005
    assert (status.phase, status.reason, status.recoveries) == (Phase.TO_DROPOFF, "an operator is driving", 0)
    assert not run.stack.mission.resume(run.now)[0]

    # With an errand whose time limit has passed, but for the operator's share.
    assert status.taken_over_s == pytest.approx(run.now - taken_at, abs=0.25)
    assert not is_over(SimpleNamespace(length_m=(taken_at + 1 - 60) * 0.5), run.log)
    assert is_over(SimpleNamespace(length_m=(taken_at - 1 - 60) * 0.5), run.log)

    run.send(HAND_BACK)
    assert wait(run, 20, waits_at_the_door)
    wait(run, 1.5, stick=Twist(-0.8, 0.0))
    assert not waits_at_the_door()
    run.send(HAND_BACK)
    assert wait(run, 20, lambda: run.log.status.phase is Phase.TO_DROPOFF) and wait(run, 20, waits_at_the_door)


def test_handing_back_during_an_emergency_stop_does_not_resume(run):
    run.stack.mission.go_to(Pose(5.0), run.now)
    for message in (AutonomyRequest(0.0, Autonomy.MANUAL), Estop(0.0, True), Estop(0.0, False), HAND_BACK):
        run.send(message)
        wait(run, 0.3)
    assert run.stack.gate.reset(run.now)[0]
    wait(run, 1.0)
    assert (run.log.status.reason, run.robot.state.pose.distance(Pose()) < 0.01) == ("waiting to be resumed", True)


def test_a_restarted_gate_is_told_the_declared_ground_again(run):
    run.send(Ground(0.0, 0.1))
    wait(run, 0.5)
    run.stack.stages["safety"] = Gate(load_profile(), load_settings().safety)
    assert wait(run, 0.1, lambda: run.log.safety.friction is None)
    wait(run, 0.5)
    assert (run.log.safety.friction, run.log.safety.speed_cap_mps) == (0.1, pytest.approx(0.75))
