"""The shipped policy: what it is shown, and how it drives the whole stack in PyBullet."""

import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from courier.autonomy.policy.encoder import RISKS, STAGE, STAGES, robot_record
from courier.autonomy.policy.rollout import observation_of
from courier.autonomy.policy.situation import PolicyInputs
from courier.core import messages as m
from courier.core.geometry import Pose, Twist
from courier.core.profile import load_profile
from courier.core.readings import Odometry
from courier.runs.metrics import entered_hazard
from courier.sim.scripted import Replay, Tracks
from courier.testing.stop_rig.process_host import Dead
from courier.world.model import Level, World
from drives import block, drive_to, start_run
from scans import box_walls, scan_of

PROFILE = load_profile()
ROOM = (-4, -4, 12, 4)


def observed(scan, lidar=PROFILE.lidar, people=(), goal_m=9.0):
    inputs, people = (
        PolicyInputs(World("", (Level((-50, -50, 50, 50)),)), PROFILE.model_copy(update={"lidar": lidar}), 0.1),
        np.reshape(people, (-1, 4)),
    )
    for message in (
        Odometry(0.0, Pose(), Twist(1.0, 0.0)),
        m.Estimate(0.0, 0, Pose(), np.eye(3), Pose(), m.Health.GOOD),
        m.Obstacles(0.0, np.empty((0, 2))),
        m.People(0.0, np.arange(len(people)), people[:, :2], people[:, 2:], people[:, 0], people[:, 0]),
        m.Goal(0.0, 1),
        m.Route(0.0, 1, (m.Leg(0, np.array(((0.0, 0.0), (goal_m, 0.0)))),)),
        scan,
    ):
        inputs.observe(message)
    return observation_of(inputs.situation(0.0), robot_record(PROFILE))


def test_the_order_of_the_beams_and_the_way_the_lidar_is_mounted_make_no_difference():
    scan = scan_of(box_walls(-1, -0.8, 3, 2))
    last = scan.angle_min + scan.angle_step * (len(scan.ranges) - 1)
    variants = (
        (replace(scan, angle_min=last, angle_step=-scan.angle_step, ranges=scan.ranges[::-1]), {}),
        (replace(scan, angle_min=-last, ranges=scan.ranges[::-1]), {"upside_down": True}),
        (replace(scan, ranges=np.roll(scan.ranges, len(scan.ranges) // 2)), {"yaw_deg": 180}),
    )
    for variant, mount in variants:
        assert observed(variant, PROFILE.lidar.model_copy(update=mount)) == pytest.approx(observed(scan), abs=0.05)
    assert observed(replace(scan, ranges=scan.ranges[::-1])) != pytest.approx(observed(scan), abs=0.05)


def test_it_knows_its_stage_and_the_order_of_people_makes_no_difference():
    open_ground, passage = (scan_of(box_walls(-20, -side, 20, side)) for side in (20, 0.5))
    people = [(3.0, 0.0, -1.0, 0.0), (2.0, 2.0, 0.0, -1.0), (-1.0, 3.0, 1.0, 0.0)]
    cases = observed(open_ground), observed(open_ground, people=people), observed(passage), observed(passage, goal_m=1)
    assert [STAGES[case[STAGE : STAGE + 4].argmax()] for case in cases] == list(STAGES)
    assert np.array_equal(cases[1], observed(open_ground, people=people[::-1]))
    assert cases[1][RISKS + 1] > 0.8 > 0 == cases[0][RISKS + 1]  # straight on at speed meets the first of them


def test_in_empty_space_it_drives_straight_and_ends_at_the_goals_heading():
    with start_run((-30, -30, 30, 30), Pose(), controller="policy") as run:
        assert drive_to(run, 8, 0, 1.5, limit_s=15).phase is m.Phase.DONE
    assert "controller" not in run.stack.stages
    assert np.abs(run.log.table()["y"]).max() < 0.3
    assert run.log.truths[-1].pose == pytest.approx((8, 0, 1.5), abs=0.25)


def test_it_passes_a_door_and_steps_that_its_lidar_cannot_see():
    mapped = [block("wall", 2, 1.05, 2.2, 4), block("wall", 2, -4, 2.2, 0.15), block("steps", 5, -1.5, 6, 1.5)]
    with start_run(ROOM, Pose(0, -1, 0), mapped, controller="policy") as run:
        assert drive_to(run, 9, 0, limit_s=25).phase is m.Phase.DONE
    assert (
        run.log.truths[-1].contacts,
        entered_hazard(run.log, PROFILE.body, [Level(ROOM, tuple(mapped))]),
    ) == (0, None)


@pytest.mark.parametrize("controller", ["policy", "hybrid"])
def test_it_avoids_someone_who_walks_straight_at_it(controller):
    walk = Tracks({0: np.array(((0, 9, 0.0), (10, -4, 0.0)))})
    with start_run(ROOM, Pose(), crowd=lambda: Replay(walk), controller=controller) as run:
        assert drive_to(run, 9, 0, limit_s=20).phase is m.Phase.DONE
    assert run.log.truths[-1].contacts == 0


def test_the_proposal_foretells_the_policys_own_drive():
    posts = [block("bollard", 2.8, -0.3, 3.2, 0.1)]
    with start_run(ROOM, Pose(), unmapped=posts, controller="policy") as run:
        proposer = start_run(ROOM, Pose(), controller="hybrid")
        proposer.__exit__()
        pilot, driver, proposals = proposer.stack.stages["policy"], run.stack.stages["policy"], []
        observe, step = driver.observe, driver.step
        driver.observe = lambda message, now: (observe(message, now), pilot.observe(message, now))
        driver.step = lambda now: proposals.extend(pilot.step(now)) or step(now)
        drive_to(run, 9, 0, limit_s=5)
    proposal, table = proposals[8], run.log.table()
    times = proposal.stamp + 0.25 + proposal.step_s * np.arange(15)
    assert np.abs(proposal.commands[:15, 0] - np.interp(times, table["t"], table["v"])).mean() < 0.25
    assert np.abs(proposal.commands[:15, 1] - np.interp(times, table["t"], table["w"])).mean() < 0.2


def test_hybrid_carries_on_as_the_mpc_when_the_policy_dies_or_talks_nonsense():
    with start_run(ROOM, Pose(), [block("wall", 4, -1, 4.2, 1)], controller="hybrid") as run:
        drive_to(run, 9, 0, limit_s=1.5)
        run.stack.stages["policy"] = Dead()
        for commands in (np.tile((1.5, 0.0), (28, 1)), np.full((28, 2), math.nan), np.empty((0, 2))):
            run.send(m.Proposal(run.now, 0.1, commands))
        assert drive_to(run, 9, 0, limit_s=15).phase is m.Phase.DONE
    assert run.log.truths[-1].contacts == 0


def test_the_robot_runs_it_without_jax_or_a_simulator():
    code = "import sys, courier.autonomy.policy.stage, courier.autonomy.weights"
    code += "; sys.exit(bool({'jax', 'pybullet'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
