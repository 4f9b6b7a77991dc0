"""The filters' arithmetic, against finite differences and closed forms."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from courier.autonomy.localization import ekf, heading_init
from courier.core.geometry import Pose
from courier.core.motion.odometry import Motion

DRIFT = ekf.Drift(2.0, 60.0)
STEP, ANTENNA = Pose(0.3, 0.05, 0.1), np.array((-0.4, 0.2))
MODELS = {
    "wheels": (ekf.SIZE, lambda state: ekf.moved(state, Motion(STEP, 0.2), DRIFT)),
    "gyro": (ekf.SIZE, lambda state: ekf.moved(state, Motion(STEP, 0.2, gyro_turn=-0.15), DRIFT)),
    "fix": (ekf.SIZE, lambda state: ekf.expected_fix(state, ANTENNA, 1.3)),
    "compass": (ekf.SIZE, lambda state: ekf.expected_heading(state, 0.7)),
    "initial fix": (6, lambda state: heading_init.expected_fix(state, ANTENNA)),
    "initial yaw": (6, lambda state: heading_init.with_yaw(state + 2 * np.eye(6)[2])),
}


@pytest.mark.parametrize("name", MODELS)
@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.tuples(*[st.floats(-1.5, 1.5)] * ekf.SIZE))
def test_jacobians_match_finite_differences(name, values):
    size, model = MODELS[name]
    state = np.array(values[:size])
    slopes = [(model(state + nudge)[0] - model(state - nudge)[0]) / 2e-6 for nudge in 1e-6 * np.eye(size)]
    assert model(state)[1] == pytest.approx(np.transpose(slopes), abs=1e-6)


def test_the_seekers_linear_models_are_the_composition_of_poses():
    pose = Pose(2, -1, 2.4)
    state = heading_init.transition(STEP, 0.5) @ (pose.x, pose.y, math.cos(pose.yaw), math.sin(pose.yaw), 1.0, -2.0)
    assert heading_init.with_yaw(state)[0] == pytest.approx((*pose.compose(STEP), 0.5, -1.0))
    assert heading_init.expected_fix(state, ANTENNA)[0] - (0.5, -1.0) == pytest.approx(
        pose.compose(STEP).apply(ANTENNA)
    )


def test_fusing_a_pose_gives_the_product_of_two_gaussians():
    prior, information = np.diag((0.5, 0.2, 0.1)), np.array(((4.0, 2, 0), (2, 1, 0), (0, 0, 9)))  # singular
    belief = ekf.Ekf(DRIFT)
    belief.forget(ekf.POSE, prior)
    belief.fuse_pose(Pose(1, -1, 0.2), information)
    posterior = np.linalg.inv(np.linalg.inv(prior) + information)
    assert belief.covariance[ekf.POSE, ekf.POSE] == pytest.approx(posterior)
    assert belief.pose == pytest.approx(posterior @ information @ (1, -1, 0.2))
