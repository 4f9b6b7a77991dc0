"""Bodies of any convex outline, against Shapely."""

import numpy as np
import pytest
import shapely

from courier.autonomy.planning.discs import can_drive, can_turn, sort_discs
from courier.core.errors import InputError
from courier.core.geometry import Pose
from courier.core.motion.footprint import clearance, corners, packed, swept_distances
from courier.core.profile import load_profile
from courier.sim.clearance import Clearance

PROFILE = load_profile()


def body_of(seed):
    rng = np.random.default_rng(seed)
    angles = np.linspace(0, 2 * np.pi, count := rng.integers(4, 12), endpoint=False) + rng.uniform(0, 0.5, count)
    points = rng.uniform(0.2, 0.7, (count, 1)) * np.column_stack((np.cos(angles), np.sin(angles)))
    return PROFILE.changed(body={"footprint": rng.permutation(points).tolist()}).body, rng


@pytest.mark.parametrize("seed", range(10))
def test_a_distance_is_never_too_long_and_is_exact_in_whether_it_touches(seed):
    body, rng = body_of(seed)
    pose, points = rng.uniform(-1, 1, (1, 3)), rng.uniform(-2, 2, (500, 2))
    polygon = shapely.Polygon(corners(pose, body.outline)[0])
    true_m, found_m = shapely.distance(polygon, shapely.points(points)), swept_distances(pose, points, body.hull)
    assert ((found_m < 0) == (true_m == 0)).all()
    assert (found_m <= true_m + 1e-9).all() and (found_m.clip(0) >= 0.6 * true_m).all()
    outside = points[true_m > 0]
    least_m = clearance(packed(outside), *pose[0, :2], np.cos(pose[0, 2]), np.sin(pose[0, 2]), body.hull, 0.0)
    assert least_m == pytest.approx(found_m[true_m > 0].min(), abs=1e-3)


@pytest.mark.parametrize("seed", range(10))
def test_the_planner_allows_no_move_that_touches_and_most_that_do_not(seed):
    body, rng = body_of(seed)
    verdicts = []
    for point in rng.uniform(-1, 1.5, (60, 2)):
        scene, turn = sort_discs(np.array([(*point, 0.02)]), body), rng.uniform(-3, 3)
        poses = np.concatenate((np.linspace((0, 0, turn), (0, 0, 0), 200), np.linspace((0, 0, 0), (0.8, 0, 0), 100)))
        gap_m = shapely.distance(shapely.polygons(corners(poses, body.outline)), shapely.Point(point)).min() - 0.02
        is_allowed = (
            can_drive(scene, 0, 0, 0, 0, turn) and can_turn(scene, 0, 0, turn, 0) and can_drive(scene, 0, 0, 0.8, 0, 0)
        )
        assert gap_m > 0 or not is_allowed
        verdicts += [is_allowed] * int(gap_m > 0.02)
    assert all(verdicts) and verdicts


@pytest.mark.parametrize("seed", range(5))
def test_the_simulators_clearance_is_exact(seed):
    (body, rng), wall = body_of(seed), shapely.box(0.5, -0.3, 0.9, 2.0)
    gauge = Clearance([shapely.STRtree([wall])], body)
    for pose in rng.uniform(-1, 1, (40, 3)):
        true_m = shapely.Polygon(corners(pose[None], body.outline)[0]).distance(wall)
        assert gauge.at(Pose(*pose), 0) == pytest.approx(true_m)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"body": {"footprint": [[1, 0], [2, 0], [2, 1]]}}, "must go round"),
        ({"body": {"footprint": [[1, 0], [-1, 0]]}}, "at least 3"),
        ({"body": {"footprint": [[200, 250], [-700, 250], [0, -250]]}}, "length_m"),
        ({"other_lidars": [PROFILE.lidar.model_dump() | {"topic": "rear"}]}, "a frame and a topic of its own"),
        ({"other_lidars": [PROFILE.lidar.model_dump() | {"frame": "rear", "topic": "/scan"}]}, "of its own"),
    ],
)
def test_a_profile_that_cannot_be_meant_is_refused(changes, words):
    with pytest.raises(InputError, match=words):
        PROFILE.changed(**changes)


def test_a_jackal_turns_as_its_makers_controller_assumes():
    """Clearpath's wheel_separation_multiplier is 1.5."""
    body = load_profile("jackal").body
    assert body.turning_track_m / body.wheel_track_m == pytest.approx(1.5, abs=0.02)
