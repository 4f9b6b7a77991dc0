import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from courier.autonomy.localization.mapping import submap
from courier.autonomy.localization.mapping.odometry_steps import MotionModel
from courier.autonomy.localization.mapping.pose_graph import Loop, PoseGraph
from courier.autonomy.localization.mapping.tracker import Tracker
from courier.core.geometry import Pose
from courier.core.motion.odometry import Odometer
from courier.core.readings import Scan
from scans import CENTRED, scan_of
from surveys import ROOM, course, survey, veering

seeded = settings(max_examples=15, deadline=None, derandomize=True)


def keyframe_at(pose, walls=ROOM):
    return Tracker(CENTRED, MotionModel(Odometer(0.4))).track(scan_of(walls, pose=pose))


@seeded
@given(st.floats(-1, 1), st.floats(-1, 1), st.floats(-0.5, 0.5))
def test_a_search_and_icp_find_a_scan_from_anywhere_in_reach(x, y, yaw):
    room, cloud = submap.Submap([keyframe_at(Pose())], 0.1), keyframe_at(Pose(x, y, yaw)).steady
    scores = room.search(cloud, Pose(), np.array((1.1, 1.1, 0.55)))
    match = room.align(cloud, scores.best(scores.fit), Pose(), np.eye(3))
    assert match.pose == pytest.approx((x, y, yaw), abs=0.015)


def test_the_information_matches_finite_differences():
    keyframe = keyframe_at(Pose())
    lines = keyframe.steady.only(keyframe.steady.normals.any(axis=1))
    keyframe.steady, pose = lines, Pose(0.5, -0.3, 0.9)
    seen = lines.placed(pose.inverse())

    def errors(change):
        return ((pose.compose(Pose(*change)).apply(seen.points) - lines.points) * lines.normals).sum(axis=1)

    jacobian = np.column_stack([(errors(step) - errors(-step)) / 2e-6 for step in 1e-6 * np.eye(3)])
    expected = jacobian.T @ jacobian / submap.POINT_NOISE_M**2
    found = submap.Submap([keyframe], 0.1).information(seen, pose)
    assert found == pytest.approx(expected, rel=0.05, abs=0.02 * expected[0, 0])


def test_one_false_loop_among_true_ones_does_not_fold_the_graph():
    poses, graph, covariance = course((10, 0), (10, 10), (0, 10), (0, 0), step_m=1), PoseGraph(), np.eye(3) * 0.02**2
    for before, pose in zip([Pose(), *poses], poses, strict=False):
        graph.extend(veering(1.0, 0.005)(before.to(pose)), covariance)
    for old, new in ((0, len(poses) - 1), (1, len(poses) - 2), (2, len(poses) - 3)):
        graph.close(Loop(old, new, poses[old].to(poses[new]), np.linalg.inv(covariance)))
    graph.close(Loop(5, 35, Pose(), np.linalg.inv(covariance)))
    assert graph.pose(-1).distance(poses[-1]) > 0.8
    graph.solve([], 50)
    assert np.abs(graph.poses[:, :2] - np.array(poses)[:, :2]).max() < 0.3


def test_what_walls_teach_about_the_gyro_and_the_wheels_holds_on_open_ground():
    poses, odometer = course((28, 0), step_m=0.35), Odometer(0.4)
    posts = [((x, side * 2), (x, side * 3.9)) for x in range(-4, 16, 2) for side in (-1, 1)]
    tracker = Tracker(CENTRED, MotionModel(odometer))
    for reading in survey(poses, [*posts, ((-6, -4), (-6, 4))], wheels=veering(1.05), gyro_bias=0.02):
        if not isinstance(reading, Scan):
            odometer.observe(reading)
        else:
            blind = tracker.pose.x > 14
            tracker.track(scan_of(stamp=reading.stamp) if blind else reading)
    assert tracker.pose.distance(poses[-1]) < 0.3  # uncorrected, each error alone would come to 0.7 m or more
