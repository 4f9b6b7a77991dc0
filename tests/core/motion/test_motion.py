import math

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import affinity

from courier.core.body import rectangle, shape_of
from courier.core.geometry import Pose, Twist
from courier.core.motion.dynamics import Ramps, roll_out
from courier.core.motion.footprint import corners, swept_distances
from courier.core.motion.history import CommandLog, Trail
from courier.core.readings import Odometry

RAMPS = Ramps(1.0, 2.0, 4.0)


def test_a_steady_command_traces_a_circle():
    states = roll_out(np.array((0, 0, 0, 1.0, 0.5)), np.tile((1.0, 0.5), (200, 1)), 0.05, RAMPS)
    turned = 0.5 * 0.05 * np.arange(201)
    assert states[:, :3] == pytest.approx(np.c_[2 * np.sin(turned), 2 - 2 * np.cos(turned), turned], abs=1e-3)


@pytest.mark.parametrize("sign", [1.0, -1.0])
def test_speeding_up_and_braking_have_their_own_rates(sign):
    states = roll_out(np.zeros(5), np.repeat(((sign, 0), (0, 0)), 20, axis=0), 0.05, RAMPS)
    assert states[[20, 40], 0] == pytest.approx((sign / (2 * 1.0), sign / (2 * 1.0) + sign / (2 * 2.0)))


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.lists(st.tuples(st.floats(-1, 1), st.floats(-1, 1), st.floats(-4, 4)), min_size=1, max_size=4))
def test_the_swept_body_agrees_with_shapely(poses):
    points = np.random.default_rng(0).uniform(-1.5, 1.5, (100, 2))
    box = shapely.box(-0.4, -0.25, 0.4, 0.25)
    bodies = [affinity.translate(affinity.rotate(box, yaw, use_radians=True), x, y) for x, y, yaw in poses]
    signed = [
        body.exterior.distance(shapely.points(points)) * np.where(shapely.contains_xy(body, points), -1, 1)
        for body in bodies
    ]
    assert swept_distances(np.array(poses), points, shape_of(rectangle(0.4, 0.25)).hull) == pytest.approx(
        np.min(signed, axis=0)
    )
    assert (
        shapely.hausdorff_distance(
            shapely.polygons(corners(np.array(poses), np.array(rectangle(0.4, 0.25)))), bodies
        ).max()
        < 1e-9
    )


def test_the_trail_interpolates_across_the_seam_and_extrapolates_briefly():
    trail = Trail()
    trail.add(Odometry(1.0, Pose(0, 0, math.pi - 0.4), Twist()))
    trail.add(Odometry(2.0, Pose(-1, 0, -math.pi), Twist(1, 0)))
    assert trail.pose_at(1.25) == pytest.approx((-0.25, 0, math.pi - 0.3))
    assert (trail.pose_at(2.1).x, trail.pose_at(9.0).x) == pytest.approx((-1.1, -1.2))


def test_the_trail_keeps_its_latest_past_late_and_broken_readings_but_follows_a_clock_jump():
    trail = Trail()
    for stamp, x in ((10.0, 1.0), (9.9, 2.0), (10.1, math.nan)):
        trail.add(Odometry(stamp, Pose(x), Twist()))
    assert trail.latest.pose.x == 1.0
    trail.add(Odometry(0.0, Pose(3.0), Twist()))
    assert trail.pose_at(10.0).x == 3.0


def test_the_log_knows_which_command_was_in_force():
    log = CommandLog()
    log.add(1.0, Twist(1, 0))
    log.add(1.2, Twist(2, 0))
    assert log.sampled(0.9, 1.4, 0.1)[:, 0].tolist() == [0, 1, 1, 2, 2]
    assert log.since(1.1) == [Twist(1, 0), Twist(2, 0)]
