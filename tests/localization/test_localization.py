import math

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from courier.geometry import Pose, Twist
from courier.lidar import View
from courier.localization.ekf import POSE, Ekf, expected_fix, moved
from courier.localization.localizer import Localizer
from courier.localization.scan_matcher import ScanMatcher
from courier.messages import Health, InitialPose
from courier.readings import Fix, Imu, Odometry
from courier.robot import load_profile
from courier.settings import load_settings
from courier.world.datum import Datum
from courier.world.model import Feature, Level, World
from scans import CENTRED, box_walls, scan_of

SETTINGS = load_settings().localization
DATUM = Datum(latitude=45, longitude=9)
BLOCKS = [(-10, 4, 6, 12), (9, -8, 16, 6), (-12, -12, 2, -5)]
WALLS = [wall for block in BLOCKS for wall in box_walls(*block)]


def level_of(blocks):
    return Level((-200, -200, 200, 200), tuple(Feature("building", shapely.box(*block)) for block in blocks))


def started(blocks, pose):
    localizer = Localizer(World("test", (level_of(blocks),), datum=DATUM), load_profile(), SETTINGS)
    localizer.observe(InitialPose(0.0, pose, np.diag((0.15, 0.15, 0.1)) ** 2), 0.0)
    return localizer


def step(localizer, now, *readings):
    for reading in readings:
        localizer.observe(reading, now)
    return localizer.step(now)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.tuples(*[st.floats(-1.5, 1.5)] * 7), st.none() | st.floats(-1, 1))
def test_jacobians_match_finite_differences(values, gyro_rate):
    state = np.array(values)
    for model in (
        lambda state: moved(state, Pose(0.3, 0.05, 0.1), 0.2, gyro_rate, 60.0),
        lambda state: expected_fix(state, np.array((-0.4, 0.2))),
    ):
        slopes = [(model(state + nudge)[0] - model(state - nudge)[0]) / 2e-6 for nudge in 1e-6 * np.eye(7)]
        assert model(state)[1] == pytest.approx(np.transpose(slopes), abs=1e-6)


def test_fusing_a_pose_gives_the_product_of_two_gaussians():
    prior, information = np.diag((0.5, 0.2, 0.1)), np.array(((4.0, 2, 0), (2, 1, 0), (0, 0, 9)))  # singular
    ekf = Ekf(Pose(), prior, SETTINGS)
    ekf.fuse_pose(Pose(1, -1, 0.2), information)
    posterior = np.linalg.inv(np.linalg.inv(prior) + information)
    assert ekf.covariance[POSE, POSE] == pytest.approx(posterior)
    assert ekf.pose == pytest.approx(posterior @ information @ (1, -1, 0.2))


@pytest.mark.parametrize("offset", [Pose(0.2, -0.15, 0.03), Pose(-1.2, 0.9, -0.15)])
def test_the_matcher_recovers_a_known_offset_among_people(offset):
    truth = Pose(1, -0.5, 0.7)
    scan = scan_of(WALLS, [(3, 1, 0.2), (0, 1.5, 0.2), (1, -2, 0.2)], truth, rng=np.random.default_rng(0))
    match = ScanMatcher(level_of(BLOCKS), 0.12).match(
        View(scan, CENTRED).points, truth.compose(offset), np.diag(np.square(offset))
    )
    assert match.pose.distance(truth) < 0.04
    assert match.pose.yaw == pytest.approx(truth.yaw, abs=0.005)


def test_one_straight_wall_tells_nothing_along_itself():
    wall = (-100, 3, 100, 4)
    points = View(scan_of(box_walls(*wall)), CENTRED).points
    match = ScanMatcher(level_of([wall]), 0.12).match(points, Pose(0.1, 0.2), 0.01 * np.eye(3))
    assert match.pose[:2] == pytest.approx((0.1, 0), abs=0.05)
    assert match.information[0, 0] < 1e-6 * match.information[1, 1]


def test_scans_correct_large_wheels_and_a_biased_gyro():
    rng, localizer = np.random.default_rng(0), started(BLOCKS, Pose(-6.2, 0.2, 0.1))
    for t in np.arange(120) / 10:
        truth = Pose(t - 6, 0, 0)
        wheels, gyro = Odometry(t, Pose(1.05 * t), Twist(1.05)), Imu(t, (0, 0, 0.01), (0, 0, 9.81))
        estimate, cap = step(localizer, t, wheels, gyro, scan_of(WALLS, pose=truth, stamp=t, rng=rng))
    assert estimate.pose.distance(truth) < 0.08  # the wheels alone are 0.6 m out
    assert (estimate.health, cap.speed_mps) == (Health.GOOD, math.inf)


def test_growing_uncertainty_slows_and_then_stops_the_robot():
    localizer = started([(150, 150, 160, 160)], Pose())
    results = [step(localizer, t, Odometry(t, Pose(t), Twist(1.0))) for t in np.arange(120) / 2]
    caps = [cap.speed_mps for _, cap in results]
    assert list(dict.fromkeys(estimate.health for estimate, _ in results)) == list(Health)
    assert caps == sorted(caps, reverse=True)
    assert (caps[0], caps[-1]) == (math.inf, 0)
    assert len({cap for cap in caps if 0 < cap < 1.5}) > 10


@pytest.mark.parametrize(("north_m", "believed"), [(2.0, True), (700.0, False), (math.nan, False)])
def test_only_a_believable_fix_moves_the_estimate(north_m, believed):
    localizer = started([(150, 150, 160, 160)], Pose())
    fix = Fix(0.1, *DATUM.to_earth(-0.2, north_m), 1.5)
    estimate, _ = step(localizer, 0.1, Odometry(0.1, Pose(), Twist()), fix)
    assert estimate.pose.y == pytest.approx(north_m * 0.15**2 / (0.15**2 + 2**2 + 1.5**2) if believed else 0, rel=0.01)
