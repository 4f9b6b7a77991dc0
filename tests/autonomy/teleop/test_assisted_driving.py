"""Assisted driving with the whole stack in PyBullet, and the suite that measures it."""

import math

import numpy as np
import pytest

from courier.bench.teleop.brake_only import BrakeOnly
from courier.bench.teleop.operators import OPERATORS, Operator
from courier.bench.teleop.suite import PAIRINGS, TeleopSuite
from courier.bench.teleop.tasks import make_task
from courier.core.geometry import Pose, Twist
from courier.core.ground_truth import Truth
from courier.core.messages import Autonomy, AutonomyRequest, OperatorInput
from courier.core.profile import load_profile
from courier.core.readings import Odometry
from courier.runs.run_config import make_config
from drives import block, start_run
from scans import box_walls, scan_of

# Rehearse a spare stage, note what is compiled, drive through two doors, and count what had to be compiled since.


def hold(run, asked, seconds):
    for _ in range(round(seconds / 0.05)):
        run.send(OperatorInput(run.now, asked))
        run.tick()
        run.tick()


@pytest.mark.parametrize(("level", "passes"), [(Autonomy.ASSISTED, True), (Autonomy.MANUAL, False)])
def test_a_doorway_approached_15_degrees_off_is_passed_and_no_input_means_no_motion(level, passes):
    walls = block("wall", 1.9, -3, 2.1, -0.375), block("wall", 1.9, 0.375, 2.1, 3)
    with start_run((-2, -3, 6, 3), Pose(0, 0, math.radians(15)), unmapped=walls, command_delay_s=0.1) as run:
        run.send(AutonomyRequest(0.0, level))
        hold(run, Twist(), 0.5)
        assert run.log.distance_m() < 0.005
        hold(run, Twist(0.8, 0.0), 4.0)
    assert (run.log.truths[-1].pose.x > 2.5, run.log.truths[-1].contacts) == (passes, 0)


def test_the_four_button_operator_gets_through_two_doors_with_help(tmp_path):
    row = TeleopSuite(make_config(), 1, ()).run("1010-assisted", tmp_path)
    assert (row["operator"], row["task"], row["success"]) == ("four_button", "doorways", 1)
    assert np.genfromtxt(tmp_path / "trajectory.csv", delimiter=",", names=True)["x"][-1] > 7.3


@pytest.mark.parametrize(("wall_m", "share"), [(2.0, 1.0), (0.9, 0.6), (0.4, 0.0)])
def test_the_baseline_slows_by_the_time_to_collision(wall_m, share):
    stage = BrakeOnly(load_profile())
    scan = scan_of(box_walls(wall_m, -3, 5, 3))
    for message in (Odometry(1.0, Pose(), Twist()), scan, OperatorInput(1.0, Twist(1.0, 0.0))):
        stage.observe(message, 1.0)
    assert stage.step(1.0)[0].twist == (pytest.approx(share), 0)


def test_the_lagged_operator_is_300_ms_behind_and_the_keys_know_three_values():
    task = make_task("doorways", make_config(), 0)
    standing = task.scenario.starts[0], Twist(), 1.0, 0.0, 0, 0, np.empty(0), np.empty((0, 2))
    inputs = {}
    for name, habits in OPERATORS.items():
        operator = Operator(habits, task)
        inputs[name] = np.array([operator.act(Truth(0.05 * step, *standing)) for step in range(60)])
    assert inputs["lagged"].any(axis=1).argmax() - inputs["skilled"].any(axis=1).argmax() == 6
    assert set(inputs["four_button"][:, 0]) == {-1.3, 0, 1.3}  # it backs off from a robot that does not answer


def test_the_summary_compares_times_by_its_stated_rule():
    def row(seed, assistance, seconds, success=1):
        figures = dict.fromkeys(("protective_stops", "effort", "speed_departure_mps", "turn_departure_rps"), 0)
        operator, task = PAIRINGS[seed]
        named = {"seed": seed, "operator": operator, "task": task, "assistance": assistance, "failure": "timeout"}
        return named | figures | {"seconds": seconds, "success": success, "contacts": 0, "at_fault_contacts": 0}

    rows = [row(0, "manual", 10), row(0, "brake", 12), row(0, "assisted", 10.4)]
    rows += [row(1, "manual", 16), row(1, "brake", 10), row(1, "assisted", 8)]
    rows += [row(2, "manual", 16), row(2, "brake", 3, success=0), row(2, "assisted", 12)]
    summary = TeleopSuite(make_config(), 3, ()).summarize(rows)
    assert summary["impaired_time_saved_over_brake"] == 0.2
    assert summary["impaired_time_saved_over_brake_with_failures"] == 0.5
    assert summary["skilled_slowdown_from_manual"] == 0.04
    assert (summary["impaired"]["brake"]["success_rate"], summary["impaired_success_rate"]) == (0.5, 1)
