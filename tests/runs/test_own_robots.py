"""Robots that are no centred box with one lidar, and routes by points to pass, with the whole stack in PyBullet."""

import math

import numpy as np
import pytest

from commands import YARD, called
from courier.core.errors import InputError
from courier.core.files import write_yaml
from courier.core.geometry import Pose, Twist, norms
from courier.core.messages import Autonomy, AutonomyRequest, OperatorInput, Phase, SpeedLimit
from courier.core.profile import load_profile
from courier.core.readings import Scan
from drives import block, drive_to, start_run

ROOM = (-4, -4, 10, 4)
WALLS = [block("wall", -4, -4, -3.8, 4), block("wall", 9.8, -4, 10, 4), block("wall", -4, 3.8, 10, 4)]


def by_hand(run, twist, seconds):
    """Returns how far it got."""
    run.send(AutonomyRequest(run.now, Autonomy.MANUAL))
    before, until = run.robot.state.pose, run.now + seconds
    while run.now < until:
        run.send(OperatorInput(run.now, twist))
        run.tick()
    return before.to(run.robot.state.pose)


def silence(run, is_silent):
    read = run.robot.read
    run.robot.read = lambda *given: [each for each in read(*given) if not is_silent(each)]


def test_a_long_robot_passes_a_door_that_is_narrower_than_its_turning_circle():
    jambs = block("wall", 2, -4, 2.15, -0.35), block("wall", 2, 0.35, 2.15, 4)
    with start_run(ROOM, Pose(-0.5, 1.5, 1.0), [*WALLS, *jambs], robot="trolley") as run:
        assert drive_to(run, 4, -1.5).phase is Phase.DONE
    assert run.log.table()["clearance"].min() > 0.02


def test_the_gate_knows_that_the_tail_is_long():
    post = block("wall", -0.65, -0.7, -0.55, -0.45)  # which a body as long behind as in front would never reach
    with start_run(ROOM, Pose(), unmapped=[*WALLS, post], robot="trolley") as run:
        assert 0.05 < by_hand(run, Twist(0.0, 1.0), 3).yaw < 0.4
    assert run.log.truths[-1].contacts == 0


@pytest.mark.parametrize(("frame", "open_mps"), [("rear_laser", 0.3), ("front_laser", -0.3)])
def test_a_silent_lidar_closes_only_what_it_covered(frame, open_mps):
    with start_run(ROOM, Pose(), WALLS, robot="trolley") as run:
        by_hand(run, Twist(), 0.5)
        silence(run, lambda reading: isinstance(reading, Scan) and reading.frame == frame)
        by_hand(run, Twist(), 0.5)
        for closed in (Twist(-open_mps), Twist(0.0, 0.5)):
            assert by_hand(run, closed, 1) == pytest.approx(Pose(), abs=0.005)
            assert run.log.safety.cause == "scan"
        assert by_hand(run, Twist(open_mps), 2).x / open_mps > 1.5


def test_a_round_robot_turns_and_drives_past_a_post_that_its_box_would_hit(tmp_path):
    disc = 0.3 * np.column_stack([way(np.linspace(0, math.tau, 16, endpoint=False)) for way in (np.cos, np.sin)])
    write_yaml(
        path := tmp_path / "disc.yaml",
        load_profile("generic").changed(body={"footprint": disc.tolist()}).model_dump(mode="json"),
    )
    with start_run(ROOM, Pose(), unmapped=[*WALLS, block("wall", 0.28, 0.28, 0.4, 0.4)], robot=path) as run:
        assert by_hand(run, Twist(0.0, 1.0), 3).yaw > 2
        run.send(AutonomyRequest(run.now, Autonomy.AUTONOMOUS))
        assert drive_to(run, 2, 0).phase is Phase.DONE
    assert run.log.truths[-1].contacts == 0


def test_it_passes_each_point_in_order_and_never_stops_for_one():
    via = [Pose(3, 2), Pose(6, -2), Pose(8, 0), Pose(5, 1)]
    with start_run(ROOM, Pose(), WALLS) as run:
        run.stack.mission.go_to(Pose(0, 0, math.nan), run.now, via)  # a round trip
        while not (run.log.status.finished or run.now > 60):
            run.tick()
    gaps_m = norms(run.log.path()[:, None] - [pose.xy for pose in via])
    nearest, speeds = gaps_m.argmin(axis=0), run.log.table()["v"]
    assert run.log.status.phase is Phase.DONE and gaps_m.min(axis=0).max() < 0.7
    assert (np.diff(nearest) > 0).all() and speeds[nearest[0] - 20 : nearest[-1]].min() > 0.2


@pytest.mark.parametrize("limit", [SpeedLimit(0.0, 0.6), SpeedLimit(0.0, 40.0, is_percent=True)])
def test_a_speed_limit_holds_until_it_is_lifted(limit):
    with start_run(ROOM, Pose(-3, 0), WALLS) as run:
        run.send(limit)
        drive_to(run, 9, 0, limit_s=5)
        assert run.log.table()["v"].max() == pytest.approx(0.6, abs=0.05)
        run.send(SpeedLimit(run.now, 0.0))
        drive_to(run, 9, 0, limit_s=4)
    assert run.log.table()["v"].max() > 1.2


def test_via_on_the_command_line(tmp_path):
    trip = "--world", YARD, "--from", "post", "--to", "hall"
    called("plan", *trip, "--via", "annexe", "--via", "8,-1", "--out", tmp_path / "plan")
    path = np.loadtxt(tmp_path / "plan" / "path.csv", delimiter=",", skiprows=1)
    assert norms(path[:, None] - [(4, 4), (8, -1), (11, 1)]).min(axis=0).max() < 0.25
    assert (
        called(
            "deliver", *trip, "--via", "annexe", "--in-process", "--randomize", "none", "--out", tmp_path / "run"
        ).exit_code
        == 0
    )
    driven = np.genfromtxt(tmp_path / "run" / "trajectory.csv", delimiter=",", names=True)
    assert np.hypot(driven["x"] - 4, driven["y"] - 4).min() < 0.7
    with pytest.raises(InputError, match="'Vault' cannot be passed"):
        called("plan", *trip, "--via", "vault", "--out", tmp_path / "none")
