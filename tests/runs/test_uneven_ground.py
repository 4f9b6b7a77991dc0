"""The whole stack in PyBullet, on ground that has height."""

import numpy as np
import pytest
import shapely

from courier.autonomy.safety.field import friction_downhill, safe_speed_mps
from courier.bench.driving.approaches import Approaches
from courier.bench.driving.ramps import course
from courier.core.geometry import Pose, Twist
from courier.core.messages import Autonomy, AutonomyRequest, BaseCommand, OperatorInput, Phase
from courier.core.profile import load_profile
from courier.runs.run_config import make_config
from courier.world.features import Feature
from drives import drive_to, start_run

LANE = (-3, -1.5, 30, 1.5)
WALLS = [Feature("wall", shapely.box(*LANE).exterior, 0.1, heights_m=(3.0,))]


def ramp(from_x, to_x, *heights_m):
    return Feature("floor", shapely.LineString(((from_x, 0), (to_x, 0))), 3.2, heights_m=heights_m)


def push(run, twist, seconds):
    run.send(AutonomyRequest(run.now, Autonomy.MANUAL))
    for _ in range(round(40 * seconds)):
        run.send(OperatorInput(run.now, twist))
        run.tick()
    return run.log.truths[-1]


def roll(run, speed_mps, seconds):
    """With no stack."""
    for _ in range(round(40 * seconds)):
        run.robot.receive(BaseCommand(run.now, Twist(speed_mps)), run.now)
        truth = run.robot.truth(run.now)
        run.simulator.advance()
    return truth


@pytest.mark.parametrize("speed_mps", [0.3, 1.5])
def test_the_laden_base_keeps_its_line_over_slanted_lips_and_up_a_ramp(speed_mps):
    with start_run(LANE, Pose(2.5), ground=course(np.random.default_rng(3)), payload_share=1, friction=0.6) as run:
        run.robot.base.carry(True)
        truth = roll(run, speed_mps, 8.5 / speed_mps)
    assert truth.pose.x > 10 and abs(truth.pose.y) < 0.15 and not truth.contacts


@pytest.mark.parametrize(("depth_m", "falls"), [(0.03, 0), (0.1, 1)])
def test_a_wheel_over_a_drop_that_the_profile_does_not_allow_is_a_fall_at_fault(depth_m, falls):
    with start_run(LANE, Pose(), ground=[Feature("pit", shapely.box(1, -9, 9, 9), heights_m=(-depth_m,))]) as run:
        truth = roll(run, 1.0, 2.5)
    assert truth.falls == falls and bool(truth.at_fault_contacts) == bool(falls)


@pytest.mark.parametrize("seed", [0, 1, 4, 8, 14, 15, 18, 22, 1278, 1447])
def test_no_driver_falls_or_touches_and_a_way_round_is_taken(seed, tmp_path):
    row = Approaches(make_config()).run(str(seed), tmp_path)
    assert row["success"] and row["went_round"] == row["way_round"] and row["top_speed_mps"] > 0.5


def test_a_robot_with_only_a_planar_lidar_does_run_into_a_low_block():
    low = Feature("block", shapely.box(2, -1, 2.5, 1), heights_m=(0.1,))
    with start_run(LANE, Pose(), WALLS, [low], robot="jackal") as run:
        assert push(run, Twist(1.0), 3).contacts


@pytest.mark.parametrize("robot", ["courier", "courier3d", "jackal"])
def test_a_ramp_that_the_map_lacks_is_no_wall(robot):
    with start_run(LANE, Pose(), WALLS, ground=[ramp(4, 10, 0, 0.5), ramp(10, 30, 0.5)], robot=robot) as run:
        assert drive_to(run, 13, 0, limit_s=25).phase is Phase.DONE


def test_it_reverses_only_over_ground_that_it_has_seen():
    with start_run(LANE, Pose(), WALLS) as run:
        assert push(run, Twist(-0.5), 2).pose.x > -0.1
        assert run.log.safety.cause == "unseen_ground"
        assert push(run, Twist(1.0), 3).pose.x > 2
        assert -0.3 < push(run, Twist(-1.0), 6).pose.x < 0.6


def test_downhill_it_goes_no_faster_than_lets_it_stop_in_its_usual_distance():
    profile, grade = load_profile(), 0.12
    with start_run(LANE, Pose(), WALLS, ground=[ramp(-3, 2, 3.0), ramp(2, 27, 3.0, 0)]) as run:
        speed_mps = push(run, Twist(1.5), 7).twist.v
    left_mps2 = profile.envelope.braking_mps2 - 9.81 * grade
    assert speed_mps**2 / left_mps2 == pytest.approx(1.5**2 / profile.envelope.braking_mps2, rel=0.12)
    assert safe_speed_mps(profile, friction_downhill(profile, 0.4, 0.01)) == 1.5
