"""Ways in which robots fail to drive in the field, each with the whole stack in PyBullet."""

import math

import numpy as np
import pytest

from courier.autonomy.mission.mission import Order
from courier.core.geometry import Pose, wrap
from courier.core.messages import InitialPose, Phase, Site, Zone
from courier.core.profile import load_profile
from courier.runs.metrics import entered_hazard, measure, people_gaps_m
from courier.sim.scripted import Circle, Replay, Tracks
from courier.world.model import Level, Place
from drives import block, drive_to, start_run

BODY = load_profile().body
ROOM = (-4, -4, 12, 4)


def walkers(*walks):
    """Each walk is rows of t, x and y."""
    return lambda: Replay(Tracks({person: np.array(walk, dtype=float) for person, walk in enumerate(walks)}))


def arrived(run, status):
    return status.phase is Phase.DONE and run.log.truths[-1].contacts == 0


def test_it_leaves_a_start_close_to_a_wall_without_losing_clearance():
    with start_run(ROOM, Pose(0, 0, 0), [block("wall", -3, -0.6, 6, -BODY.width_m / 2 - 0.05)]) as run:
        assert arrived(run, drive_to(run, 5, 2))
    assert run.log.table()["clearance"].min() > 0.03  # it began with 5 cm, and its lidar has 2 cm of noise


def test_inside_a_hazard_it_stays_put_and_asks_for_help():
    with start_run(ROOM, Pose(), [block("steps", -1, -1, 1, 1)]) as run:
        status = drive_to(run, 6, 0)
    assert (status.failure, "help" in status.reason) == ("in_hazard", True)
    assert run.log.distance_m() < 0.01


def test_a_zone_that_is_drawn_across_its_way_is_driven_round():
    zone = block("keep_out", 4, -1.5, 5, 1.5)
    with start_run(ROOM, Pose()) as run:
        drive_to(run, 9, 0, limit_s=1.5)
        run.send(Site(run.now, (), (Zone("works", np.array(zone.shape.exterior.coords)),)))
        assert arrived(run, drive_to(run, 9, 0))
    assert entered_hazard(run.log, BODY, [Level(ROOM, (zone,))]) is None


def test_it_turns_round_in_a_corridor_for_a_goal_behind_it():
    walls = [block("wall", -4, 0.65, 12, 1), block("wall", -4, -1, 12, -0.65)]
    with start_run(ROOM, Pose(7, 0, 0), walls) as run:
        assert arrived(run, drive_to(run, 0, 0, limit_s=15))
    assert abs(run.log.truths[-1].pose.yaw) > 2  # it did turn, rather than reverse all the way


@pytest.mark.parametrize("seed", range(3))
def test_it_passes_a_door_only_20_cm_wider_than_itself(seed):
    jamb = (BODY.width_m + 0.2) / 2
    walls = [block("wall", 3, jamb, 3.2, 4), block("wall", 3, -4, 3.2, -jamb)]
    with start_run(ROOM, Pose(0, 1.5 - 1.3 * seed, seed - 1.0), walls, seed=seed) as run:
        assert arrived(run, drive_to(run, 6, 1, limit_s=25))


def test_a_slow_robot_passes_a_narrow_door_too():
    walls = [block("wall", 0.7, 0.3, 0.85, 4), block("wall", 0.7, -4, 0.85, -0.3)]
    with start_run(ROOM, Pose(0, 0.3, 0), walls, robot="turtlebot4", lidar_noise_m=0.01) as run:
        assert arrived(run, drive_to(run, 1.4, 0, limit_s=15))


def test_every_stall_has_a_stated_reason_and_ends_in_a_typed_failure():
    with start_run(ROOM, Pose(), unmapped=[block("wall", 3, -4, 3.2, 4)]) as run:
        run.stack.mission.go_to(Pose(8, 0, math.nan), run.now)
        moved_at, unexplained_s = 0.0, 0.0
        while not run.log.status.finished and run.now < 120:
            run.tick()
            moved_at = run.now if abs(run.robot.state.twist.v) > 0.1 or run.log.status.reason else moved_at
            unexplained_s = max(unexplained_s, run.now - moved_at)
    assert unexplained_s < 5
    assert run.log.status.failure == "no_path"
    assert run.log.truths[-1].contacts == 0


def test_it_goes_another_way_when_the_mapped_one_is_blocked():
    island = block("building", 4, -3, 12, 3)
    fences = [block("wall", 3, -5.5, 13, -5), block("wall", 3, 8, 13, 8.5)]
    with start_run((-3, -5.5, 19, 8.5), Pose(0, -4, 0), [island, *fences], [block("wall", 9, -5, 9.3, -3)]) as run:
        assert arrived(run, drive_to(run, 16, -4, limit_s=60))
    assert run.log.path()[:, 1].max() > 3


def test_with_300_ms_of_delay_and_a_full_payload_it_holds_a_straight_line():
    with start_run((-4, -4, 30, 4), Pose(0, 0, 0.15), command_delay_s=0.3, payload_share=1.0) as run:
        run.stack.mission.deliver(Order(None, Place("end", 25, 0), "code"), run.now)  # which loads the payload
        while run.log.status.phase is not Phase.AWAITING_CODE and run.now < 30:
            run.tick()
    table = run.log.table()
    assert table["x"][-1] > 24.5
    assert math.sqrt(np.mean(table["y"] ** 2)) < 0.1
    assert np.median(table["v"]) > 1.4


def test_it_ends_facing_the_way_that_was_asked():
    with start_run(ROOM, Pose()) as run:
        assert arrived(run, drive_to(run, 3, 1, yaw=-2.0))
    assert abs(wrap(run.log.truths[-1].pose.yaw + 2.0)) < 0.2


def test_it_steps_aside_for_someone_who_does_not_and_keeps_off_the_steps():
    steps = block("steps", 0, -4, 12, -0.9)
    with start_run(ROOM, Pose(), [steps], crowd=walkers([(0, 11, 0), (10, -3, 0)])) as run:
        assert arrived(run, drive_to(run, 10, 0))
    assert people_gaps_m(run.log, BODY).min() > 0.25
    assert entered_hazard(run.log, BODY, [Level(ROOM, (steps,))]) is None


def test_it_waits_for_a_procession_rather_than_push_through_and_the_wait_is_measured():
    walls = [block("wall", x, y, x + 3, y + 3) for x in (0, 5) for y in (0.8, -3.8)]
    procession = [[(0, 4, 2 + 0.55 * n), (20, 4, 2 + 0.55 * n - 20)] for n in range(10)]
    with start_run(ROOM, Pose(), walls, crowd=walkers(*procession)) as run:
        assert arrived(run, drive_to(run, 9, 0))
    still = np.abs(run.log.table()["v"]) <= 0.1
    moving = np.flatnonzero(~still)
    assert measure(run.log, BODY)["frozen_s"] == pytest.approx(0.05 * still[moving[0] : moving[-1]].sum(), abs=0.01)
    assert measure(run.log, BODY)["frozen_s"] > 0.5


def test_one_seed_gives_one_trajectory():
    def trajectory(seed):
        with start_run(ROOM, Pose(), crowd=walkers([(0, 4, 3), (6, 3, -4)]), seed=seed) as run:
            drive_to(run, 6, 0, limit_s=3)
        return np.column_stack(list(run.log.table().values()))

    assert np.array_equal(trajectory(1), trajectory(1))
    assert not np.array_equal(trajectory(1), trajectory(2))


def test_it_goes_round_a_throng_instead_of_waiting_beside_it():
    with start_run((-8, -8, 8, 8), Pose(-5, 0), crowd=lambda: Circle(np.random.default_rng(0))) as run:
        assert arrived(run, drive_to(run, 5, 0, limit_s=20))
    assert np.hypot(*run.log.path().T).min() > 1.5


def test_it_leaves_a_wrong_lock_on_a_long_wall():
    wall, porch = block("building", -30, 3, 30, 8), block("building", 4, 1.5, 6, 3)
    with start_run((-30, -4, 30, 8), Pose(), [wall, porch]) as run:
        run.send(InitialPose(0.0, Pose(1.6, 0, 0), 1e-4 * np.eye(3)))  # sure of itself, and wrong along the wall
        while run.now < 5:
            run.tick()
    assert run.log.position_errors_m()[[10, -1]] == pytest.approx((1.6, 0), abs=0.2)
