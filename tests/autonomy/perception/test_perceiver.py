from dataclasses import replace

import numpy as np
import pytest

from courier.autonomy.perception.detection import find_clusters
from courier.autonomy.perception.people import _prior
from courier.autonomy.perception.perceiver import Perceiver
from courier.autonomy.perception.tracker import Tracker
from courier.autonomy.weights import load_classifier
from courier.core.geometry import Pose, Twist, norms
from courier.core.messages import LocalMap
from courier.core.profile import load_profile
from courier.core.readings import Odometry
from courier.core.settings import load_settings
from courier.core.visibility import View
from scans import CENTRED, ORIGIN, box_walls, scan_of


@pytest.fixture
def see():
    """Show one perceiver a scan, and get its obstacles and people."""
    perceiver = Perceiver(load_classifier(), load_profile().changed(depth=None), load_settings().perception)

    def see(scan, pose=ORIGIN):
        perceiver.observe(Odometry(scan.stamp, pose, Twist()), scan.stamp)
        perceiver.observe(scan, scan.stamp)
        obstacles, see.local_map, people = perceiver.step(scan.stamp)
        return obstacles, people

    return see


def legs(position, velocity, t):
    """Two shins, 0.2 m apart, which pass each other twice a second."""
    heading = Pose.at(position, np.arctan2(*velocity[::-1]))
    swing = 0.18 * np.hypot(*velocity) * np.sin(2 * np.pi * t)
    return [(*heading.apply(np.array((side * swing, side * 0.1))), 0.065) for side in (-1, 1)]


def test_every_scan_is_used_whatever_its_number_of_beams(see):
    for step, beams in enumerate((360, 359, 720, 181, 1081)):
        x = 6.0 - step
        obstacles, _ = see(scan_of([((x, -1), (x, 1))], stamp=step / 10, beams=beams))
        assert (obstacles.stamp, obstacles.points[:, 0].min()) == pytest.approx((step / 10, x), abs=0.01)


@pytest.mark.parametrize(("reading", "clears"), [(np.inf, True), (np.nan, False), (0.0, False)])
def test_only_beams_without_a_return_clear_someone_who_left(see, reading, clears):
    before, _ = see(scan_of(discs=[(3, 1, 0.2)]))
    assert len(before.points) > 3
    for step in range(1, 11):
        after, _ = see(replace(scan_of(stamp=step / 10), ranges=np.full(360, reading)))
    assert after.points.tolist() == ([] if clears else before.points.tolist())


def test_two_people_side_by_side_are_two():
    view = View(scan_of(discs=[(3, -0.22, 0.2), (3, 0.22, 0.2)]), CENTRED)
    centres = find_clusters(view, 0.2).centres
    assert centres[centres[:, 1].argsort()] == pytest.approx(np.array(((3, -0.22), (3, 0.22))), abs=0.06)


@pytest.mark.parametrize("velocity", [(0, 1.2), (-1.0, 0), (0.6, 0.3)])
def test_a_walker_is_tracked_from_a_moving_robot(see, velocity):
    rng, velocities = np.random.default_rng(1), []
    for t in np.arange(25) / 10:
        pose, walker = Pose(0.5 * t, 0, 0.4 * t), np.array((5, -1.5)) + t * np.array(velocity)
        obstacles, people = see(scan_of(box_walls(-15, -15, 15, 15), legs(walker, velocity, t), pose, t, rng=rng), pose)
        velocities.append(people.velocities)
    assert np.mean(velocities[10:], axis=0) == pytest.approx(np.array([velocity]), abs=0.1)
    assert people.positions[0] == pytest.approx(walker, abs=0.15)
    assert len(obstacles.points) == 0


def test_a_walker_keeps_their_identity_behind_a_kiosk(see):
    rng, kiosk, ids = np.random.default_rng(2), [((2.5, -0.4), (2.5, 0.4))], set()
    for t in np.arange(45) / 10:
        walker = np.array((5, 1.2 * t - 3))
        _, people = see(scan_of(kiosk, legs(walker, (0, 1.2), t), stamp=t, rng=rng))
        if t >= 1:
            assert len(people.ids) == 1
            assert norms(people.positions[0] - walker) < 0.5
            ids.update(people.ids)
    assert len(ids) == 1


@pytest.mark.parametrize("seed", range(3))
def test_poles_and_walls_hardly_ever_pass_for_people(see, seed):
    rng, phantoms = np.random.default_rng(seed), 0
    walls = box_walls(2, 3, 9, 6) + box_walls(10, 2, 10.4, 2.4) + box_walls(-5, -6, 20, -5)
    poles = [(x, rng.choice((-1, 1)) * rng.uniform(0.8, 2.5), rng.uniform(0.05, 0.25)) for x in range(1, 15)]
    for t in np.arange(90) / 10:
        pose = Pose(1.5 * t, 0, 0.3 * np.sin(2 * t))
        obstacles, people = see(scan_of(walls, poles, pose, t, rng=rng), pose)
        phantoms += len(people.ids)
    assert phantoms <= 4  # 0.05 a scan, as on the real recordings
    assert all(norms(obstacles.points - (x, y)).min() < radius + 0.05 for x, y, radius in poles[-5:])


@pytest.mark.parametrize("range_m", [1.0, 2.0, 4.0, 6.0])
def test_two_legs_are_one_person_near_and_far_who_stays_one_when_they_stand(see, range_m):
    rng = np.random.default_rng(3)
    for t in np.arange(150) / 10:
        walker, velocity = (range_m, 1.2 * min(t, 2.5) - 3), (0, 1.2 * (t < 2.5))
        _, people = see(scan_of(box_walls(-9, -9, 9, 9), legs(walker, velocity, t), stamp=t, rng=rng))
        assert t < 1.5 or people.positions == pytest.approx(np.array([walker]), abs=0.35)


def test_only_a_pair_that_has_never_gone_anywhere_grows_doubtful_with_age():
    tracks = np.zeros(3, Tracker(1.0, iter(())).tracks.dtype)
    tracks["parts"], tracks["is_mover"], tracks["hits"] = (0, 1), True, (40, 400, 400)
    tracks["position"][2] = 3, 0
    assert np.sign(_prior(tracks)).tolist() == [0, -1, 0]


@pytest.mark.parametrize("shape", [legs, lambda position, *_: [(*position, 0.3)]], ids=["legs", "a cart"])
def test_what_comes_head_on_across_an_empty_square_is_tracked_in_time(see, shape):
    rng = np.random.default_rng(0)
    for t in np.arange(30) / 10:
        pose, position = Pose(1.5 * t), np.array((10 - 1.3 * t, 0))
        _, people = see(scan_of((), shape(position, (-1.3, 0), t), pose, t, rng=rng), pose)
        assert position[0] - pose.x > 4 or people.positions == pytest.approx(position[None], abs=0.3)


def test_a_stray_or_mixed_return_marks_nothing_and_a_thin_pole_does(see):
    for step in range(3):
        scan = scan_of([((2, -0.5), (2, 0.5)), ((4, -3), (4, 3))], [(0, 3, 0.02)], stamp=step / 10)
        scan.ranges[20 + 10 * step], scan.ranges[195] = 2.0, 3.0
        points = see(scan)[0].points
    assert (norms(points - (0, 3)) < 0.05).sum() == 1
    assert (np.abs(points[:, :1] - (0, 2, 4)).min(axis=1) < 0.05).all()


def test_the_local_map_says_free_occupied_and_unseen(see):
    pose = Pose(31.0, -7.0, 2.0)
    see(scan_of([((33.1, -9), (33.1, -5))], pose=pose), pose)
    local = see.local_map
    spots = np.array(((32.1, -6.9), (33.1, -6.9), (34.1, -6.9), (29.1, -4.9)))
    columns, rows = (local.origin.inverse().apply(spots) // local.cell_m).astype(int).T
    assert local.cells[rows, columns].tolist() == [LocalMap.FREE, LocalMap.OCCUPIED, LocalMap.UNSEEN, LocalMap.FREE]


def test_a_person_alone_in_open_space_is_detected():
    view = View(scan_of(discs=[(8, 0, 0.2)]), CENTRED)
    assert len(find_clusters(view, 0.2).centres) == 1


def test_doubt_about_a_walker_grows_when_they_turn_round_and_settles_afterwards(see):
    rng, y, sigmas = np.random.default_rng(0), -2.5, []
    for step, speed in enumerate([1.2] * 30 + [0.7, 0.2, -0.3, -0.8] + [-1.2] * 26):
        t, y = step / 10, y + speed / 10
        _, people = see(scan_of(box_walls(-9, -9, 9, 9), legs((3, y), (0, speed), t), stamp=t, rng=rng))
        sigmas.append(people.velocity_sigma.max(initial=0))
    assert max(sigmas[31:38]) > 1.5 * max(np.median(sigmas[20:30]), np.median(sigmas[50:])) > 0
