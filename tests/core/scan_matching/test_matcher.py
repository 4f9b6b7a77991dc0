import numpy as np
import pytest

from courier.core.geometry import Pose
from courier.core.scan_matching.cloud import Cloud
from courier.core.scan_matching.correlation import FULL_MARK, LikelihoodField
from courier.core.scan_matching.icp import Icp


@pytest.mark.parametrize("seed", range(3))
def test_the_fit_is_the_weighted_mean_of_the_marks_under_the_points(seed):
    rng, field = np.random.default_rng(seed), LikelihoodField(np.array(((-2.0, -1.0), (2.0, 1.0))), 0.2, unseen=30)
    field.marks[:] = rng.integers(0, 101, field.marks.shape)
    points, weights, padded = (
        rng.uniform(-5, 5, (30, 2)),
        rng.integers(1, 5, 30),
        np.pad(field.marks, 50, constant_values=30),
    )
    scores = field.search(points, Pose(*rng.normal(size=3)), np.array((1.0, 0.6, 0.1)), 30, weights)
    cells = (50 + field.cells(Pose(*pose).apply(points)).T for pose in scores.poses(np.arange(scores.fit.size)))
    expected = [np.average(padded[rows, columns], weights=weights) / FULL_MARK for columns, rows in cells]
    assert scores.fit.shape[1:] == (7, 11) and scores.fit.ravel() == pytest.approx(expected, abs=1e-5)


def test_the_points_on_a_face_that_may_be_misplaced_count_together_as_one():
    wall = Cloud(np.column_stack((np.arange(-5, 5, 0.1), np.full(100, 2.0))), np.tile((0.0, -1.0), (100, 1)))
    matches = (Icp(wall, (0.2,), 0.05, face_error_m=error_m).align(wall, Pose(y=0.1)) for error_m in (0.0, 0.3))
    assert [match.information[1, 1] ** -0.5 for match in matches] == pytest.approx((0.005, 0.3), rel=0.1)


def test_the_two_sides_of_a_thin_wall_stay_apart():
    along = np.column_stack((np.arange(0.005, 1, 0.01), np.full(100, 0.05)))
    sides = [Cloud.of_returns(along + np.array((0, side / 100)), np.array((0.5, 2.0 * side))) for side in (-1, 1)]
    thinned = Cloud.joined(sides).thinned(0.1)
    assert len(thinned.points) == 20
    assert thinned.normals[:, 1] == pytest.approx(100 * (thinned.points[:, 1] - 0.05))
