import numpy as np
import pytest

from courier.autonomy.perception.perceiver import Perceiver
from courier.autonomy.perception.robots import CREEPING_MPS, detect_robots, passing_speed_mps
from courier.autonomy.weights import load_classifier
from courier.core.geometry import Pose, Twist, norms
from courier.core.motion.footprint import corners
from courier.core.profile import load_profile
from courier.core.readings import Odometry
from courier.core.settings import load_settings
from courier.core.visibility import View
from scans import CENTRED, scan_of

PROFILE = load_profile().changed(depth=None)


def sides(pose):
    outline = corners(np.array([pose]), PROFILE.body.outline)[0]
    return list(zip(outline, np.roll(outline, 1, axis=0), strict=True))


def found_in(scan):
    view = View(scan, CENTRED)
    return detect_robots(view.points, view.origin, *PROFILE.body.box[2:], 0.2)[0]


def watch(poses):
    """What perception gives for the last of these poses of another robot, a scan apart."""
    perceiver = Perceiver(
        load_classifier(), PROFILE, load_settings().changed(perception={"other_robots": True}).perception
    )
    rng = np.random.default_rng(0)
    for step, pose in enumerate(poses):
        perceiver.observe(Odometry(step / 10, Pose(), Twist()), step / 10)
        perceiver.observe(scan_of(sides(pose), stamp=step / 10, rng=rng), step / 10)
        results = perceiver.step(step / 10)
    return results


@pytest.mark.parametrize("distance_m", [1.2, 2.5, 4.0])
def test_a_robot_is_found_from_every_side(distance_m):
    for yaw in np.arange(0, np.pi, 0.1):
        assert found_in(scan_of(sides(Pose(distance_m, 0.3, yaw)))) == pytest.approx(
            np.array([(distance_m, 0.3)]), abs=0.13
        )


def test_people_and_walls_are_not_robots():
    assert not len(found_in(scan_of([((-3, -1), (-3, 1))], [(1, 1, 0.2), (3, -0.35, 0.2), (3, 0.35, 0.2)])))


@pytest.mark.parametrize("yaw", [np.pi, np.pi / 2, 2.3])
def test_a_robot_that_drives_is_one_track_and_no_obstacle(yaw):
    poses = [Pose(4, -1, yaw).compose(Pose(step / 10)) for step in range(20)]
    obstacles, _, people, _ = watch(poses)
    assert people.positions == pytest.approx(poses[-1].xy[None], abs=0.15)
    assert people.velocities == pytest.approx(np.array([(np.cos(yaw), np.sin(yaw))]), abs=0.2)
    # What it marked before it was tracked may still lie in its shadow, where no beam has cleared it.
    assert norms(obstacles.points - poses[-1].xy).min(initial=9) > PROFILE.body.turning_radius_m


def test_a_robot_that_has_stopped_keeps_its_room_to_turn():
    obstacles, _, people, _ = watch([Pose(4 - min(step, 20) / 10, 0, np.pi) for step in range(100)])
    assert norms(people.velocities).max(initial=0) < 0.1
    assert norms(obstacles.points).min() == pytest.approx(2 - PROFILE.body.turning_radius_m, abs=0.05)


def test_a_robot_that_has_never_moved_slows_this_one_too():
    assert watch([Pose(1.3, 0, np.pi)] * 3)[-1].speed_mps < 0.5


@pytest.mark.parametrize("apart_m", [1.2, 2.0, 3.0])
def test_two_that_meet_head_on_at_their_caps_stop_short_of_each_other(apart_m):
    envelope, ahead = PROFILE.envelope, np.array([(apart_m, 0.0)])
    speed = passing_speed_mps(PROFILE, ahead, is_backing=False)
    stopping_m = speed * (0.1 + envelope.max_delay_s) + speed**2 / 2 / envelope.braking_mps2
    assert 0.5 < 2 * stopping_m / (apart_m - PROFILE.body.length_m) < 1
    assert passing_speed_mps(PROFILE, -ahead, is_backing=True) == speed > CREEPING_MPS
    assert passing_speed_mps(PROFILE, -ahead, is_backing=False) == np.inf
