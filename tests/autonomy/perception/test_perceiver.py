from dataclasses import replace

import numpy as np
import pytest

from courier.autonomy.perception.detection import detect
from courier.autonomy.perception.perceiver import Perceiver
from courier.core.geometry import Pose, Twist, norms
from courier.core.profile import load_profile
from courier.core.readings import Odometry
from courier.core.settings import load_settings
from courier.core.visibility import View
from scans import CENTRED, ORIGIN, box_walls, scan_of


@pytest.fixture
def see():
    """Show one perceiver a scan, and get its obstacles and people."""
    perceiver = Perceiver(load_profile().model_copy(update={"lidar": CENTRED}), load_settings().perception)

    def see(scan, pose=ORIGIN):
        perceiver.observe(Odometry(scan.stamp, pose, Twist()), scan.stamp)
        perceiver.observe(scan, scan.stamp)
        return perceiver.step(scan.stamp)

    return see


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
    centres, _ = detect(view.points, view.origin, 0.2)
    assert centres[centres[:, 1].argsort()] == pytest.approx(np.array(((3, -0.22), (3, 0.22))), abs=0.06)


@pytest.mark.parametrize("velocity", [(0, 1.2), (-1.0, 0), (0.6, 0.3)])
def test_a_walker_is_tracked_from_a_moving_robot(see, velocity):
    rng, velocities = np.random.default_rng(1), []
    for t in np.arange(25) / 10:
        pose, walker = Pose(0.5 * t, 0, 0.4 * t), np.array((5, -1.5)) + t * np.array(velocity)
        obstacles, people = see(scan_of(box_walls(-15, -15, 15, 15), [(*walker, 0.2)], pose, t, rng=rng), pose)
        velocities.append(people.velocities)
    assert np.mean(velocities[10:], axis=0) == pytest.approx(np.array([velocity]), abs=0.05)
    assert people.positions[0] == pytest.approx(walker, abs=0.08)
    assert len(obstacles.points) == 0


def test_a_walker_keeps_their_identity_behind_a_kiosk(see):
    rng, kiosk, ids = np.random.default_rng(2), [((2.5, -0.4), (2.5, 0.4))], set()
    for t in np.arange(45) / 10:
        walker = np.array((5, 1.2 * t - 3))
        _, people = see(scan_of(kiosk, [(*walker, 0.2)], stamp=t, rng=rng))
        if t >= 1:
            assert len(people.ids) == 1
            assert norms(people.positions[0] - walker) < 0.4
            ids.update(people.ids)
    assert len(ids) == 1


@pytest.mark.parametrize("seed", range(3))
def test_poles_and_walls_are_never_people(see, seed):
    rng = np.random.default_rng(seed)
    walls = box_walls(2, 3, 9, 6) + box_walls(10, 2, 10.4, 2.4) + box_walls(-5, -6, 20, -5)
    poles = [(x, rng.choice((-1, 1)) * rng.uniform(0.8, 2.5), rng.uniform(0.05, 0.25)) for x in range(1, 15)]
    for t in np.arange(90) / 10:
        pose = Pose(1.5 * t, 0, 0.3 * np.sin(2 * t))
        obstacles, people = see(scan_of(walls, poles, pose, t, rng=rng), pose)
        assert len(people.ids) == 0
    assert all(norms(obstacles.points - (x, y)).min() < radius + 0.05 for x, y, radius in poles[-5:])


def test_a_person_alone_in_open_space_is_detected():
    view = View(scan_of(discs=[(8, 0, 0.2)]), CENTRED)
    assert len(detect(view.points, view.origin, 0.2)[0]) == 1
