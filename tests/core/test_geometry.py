import math

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from courier.core.geometry import Pose, length, norms, points_along, quaternion_yaw, resample, wrap

seeded = settings(derandomize=True, deadline=None, max_examples=40)
metres = st.floats(-100, 100)
poses = st.builds(Pose, metres, metres, st.floats(-10, 10))


def matrix(pose):
    cos, sin = math.cos(pose.yaw), math.sin(pose.yaw)
    return np.array(((cos, -sin, pose.x), (sin, cos, pose.y), (0, 0, 1)))


@seeded
@given(poses, poses)
def test_poses_behave_as_homogeneous_matrices(a, b):
    assert matrix(a.compose(b)) == pytest.approx(matrix(a) @ matrix(b), abs=1e-9)
    assert matrix(a.to(b)) == pytest.approx(np.linalg.inv(matrix(a)) @ matrix(b), abs=1e-9)
    assert a.apply(b.xy[None])[0] == pytest.approx((matrix(a) @ (b.x, b.y, 1))[:2], abs=1e-9)


@seeded
@given(metres)
def test_wrapping_keeps_the_direction(angle):
    assert abs(wrap(angle)) <= math.pi
    assert np.exp(1j * wrap(angle)) == pytest.approx(np.exp(1j * angle))


def test_the_yaw_of_a_tilted_body():
    assert quaternion_yaw(*Rotation.from_euler("ZYX", (2.5, 0.3, -0.2)).as_quat()) == pytest.approx(2.5)


@seeded
@given(st.lists(st.tuples(metres, metres), min_size=2, max_size=6), st.floats(0, 500))
def test_polylines_agree_with_shapely(corners, distance):
    line, reference = np.array(corners), shapely.LineString(corners)
    assert length(line) == pytest.approx(reference.length)
    assert points_along(line, [distance])[0] == pytest.approx(reference.interpolate(distance).coords[0], abs=1e-6)
    points = resample(line, 2.0)
    assert points[[0, -1]] == pytest.approx(line[[0, -1]], abs=1e-9)
    assert norms(np.diff(points, axis=0)).max() < 2.0 + 1e-9
