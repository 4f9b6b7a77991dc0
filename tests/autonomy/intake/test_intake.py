"""Readings that are well formed but wrong, against closed-form motion and scans."""

import math
from dataclasses import replace

import numpy as np
import pytest
import shapely

from courier.autonomy.intake.intake import Intake
from courier.autonomy.intake.returns import with_open_space
from courier.core.geometry import Pose, Twist
from courier.core.profile import load_profile
from courier.core.readings import Imu, Odometry, Scan
from courier.core.visibility import View
from scans import CENTRED, box_walls, cast, scan_of

PROFILE = load_profile().changed(lidar={"x_m": 0.0, "frame": "front"})
WALLS = box_walls(-4, -3, 6, 5)


def on_arc(twist, t):
    v, w = twist
    return Pose(v * math.sin(w * t) / w, v * (1 - math.cos(w * t)) / w, w * t) if w else Pose(v * t)


def drive(intake, twist, seconds, told=None, rate_hz=50):
    stamps = np.arange(1, seconds * rate_hz) / rate_hz
    return [intake.admit(Odometry(t, on_arc(twist, t), told or twist), t) for t in stamps.tolist()]


@pytest.mark.parametrize("seed", range(20))
def test_honest_odometry_passes_with_a_lagging_twist_and_jittery_stamps(seed):
    rng, intake, pose, twists = np.random.default_rng(seed), Intake(PROFILE), Pose(), [np.zeros(2)]
    step_s, target = rng.choice((0.01, 0.02, 0.05, 0.2)), np.zeros(2)
    for step in range(round(20 / step_s)):
        target = rng.uniform((-0.5, -1.5), (1.5, 1.5)) if rng.random() < step_s else target
        twists.append(twists[-1] + np.clip(target - twists[-1], *np.outer((-step_s, step_s), (1.5, 3.0))))
        pose = pose.compose(on_arc(twists[-1], step_s))
        told = Twist(*np.mean(twists[-math.ceil(0.2 / step_s) :], axis=0))
        stamp = step * step_s + rng.uniform(0, 0.004)
        assert intake.admit(Odometry(stamp, pose, told), stamp)
    assert not intake.faults


@pytest.mark.parametrize("told", [Twist(), Twist(-0.5, 0.4), Twist(0.5, math.degrees(0.4))])
def test_a_twist_that_the_pose_contradicts_is_named_and_replaced(told):
    last = drive(intake := Intake(PROFILE), Twist(0.5, 0.4), 2, told)[-1]
    assert last.twist == pytest.approx((0.5, 0.4), abs=0.01)
    assert (intake.wheels.is_contradicted, list(intake.faults)) == (True, ["odom.twist"])


def test_one_wild_twist_is_dropped_and_a_reset_of_the_pose_is_no_contradiction():
    drive(intake := Intake(PROFILE), twist := Twist(0.2, 1.0), 1)
    assert intake.admit(Odometry(1.0, on_arc(twist, 1.0), Twist(0.2, 125.0)), 1.0) is None
    for t in np.arange(1.02, 3, 0.02).tolist():
        assert intake.admit(Odometry(t, on_arc(twist, t - 2 * (t > 2)), twist), t)
    assert not intake.faults


@pytest.mark.parametrize(("gain", "words"), [(1, ""), (0.55, ""), (0.0, ""), (57.3, "degrees"), (-1, "against")])
def test_a_gyro_is_left_out_only_if_no_skid_explains_it(gain, words):
    intake, twist = Intake(PROFILE), Twist(0.3, 0.5)
    for t in np.arange(0, 1, 0.02).tolist():
        intake.admit(Odometry(t, on_arc(twist, t), twist), t)
        rate = intake.admit(Imu(t, (0, 0, gain * twist.w), (0, 0, 9.81)), t).rate[2]
        assert not abs(rate) > 1
    assert (math.isnan(rate), words in "".join(map(str, intake.faults.values()))) == (bool(words), True)


@pytest.mark.parametrize(
    ("force", "twist", "read"),
    [
        ((0, 0.7, 0.7), Twist(), 9.71),
        ((0, 0, 1), Twist(0.5), 9.81),
        ((0, 0, 9.8), Twist(), 9.8),
        ((1, 0, 0), Twist(0.5), 1),
    ],
)
def test_an_accelerometer_in_g_is_converted_and_one_that_takes_gravity_out_is_not(force, twist, read):
    intake = Intake(PROFILE)
    for t in np.arange(0, 1, 0.02).tolist():
        intake.admit(Odometry(t, on_arc(twist, t), twist), t)
        imu = intake.admit(Imu(t, (0, 0, 0), force), t)
    assert math.hypot(*imu.acceleration) == pytest.approx(read, abs=0.01)


@pytest.mark.parametrize("stamped_last", [False, True])
@pytest.mark.parametrize("twist", [Twist(0.0, 1.5), Twist(1.0, -1.5), Twist(1.5, 0.0)])
def test_a_rolling_sweep_lands_on_the_walls_and_leaves_no_blind_wedge(twist, stamped_last):
    intake, beam_s, angles = Intake(PROFILE), 1 / 5.6 / 360, np.radians(np.arange(360) - 180)
    for begins in (0.2, 0.2 + 360 * beam_s):
        poses, ends = [on_arc(twist, begins + beam * beam_s) for beam in range(360)], begins + 359 * beam_s
        ranges = np.array([cast(p.xy, [p.yaw + angle], WALLS)[0] for p, angle in zip(poses, angles, strict=True)])
        drive(intake, twist, ends)
        raw = Scan(ends if stamped_last else begins, angles[0], math.tau / 360, 0.1, 30.0, ranges, beam_s)
        scan = intake.admit(raw, ends + 0.01)

    def off_m(scan):
        points = on_arc(twist, scan.stamp).apply(View(scan, CENTRED).points)
        return np.percentile(shapely.distance(shapely.points(points), shapely.MultiLineString(WALLS)), 98)

    assert off_m(scan) < 0.07 < 0.2 < off_m(raw)
    assert View(scan, CENTRED).widest_gap_rad < math.radians(5)


@pytest.mark.parametrize("too_close", [-np.inf, np.inf, np.nan, 0.0])
def test_what_goes_into_the_blind_ring_is_remembered_until_a_beam_passes_through(too_close):
    intake, pole = Intake(PROFILE.changed(lidar={"range_min_m": 0.55})), (1.05, 0.0, 0.05)

    def nearest_m(x, t, discs):
        intake.admit(Odometry(t, Pose(x), Twist(0.5)), t)
        scan = scan_of(WALLS, discs, Pose(x), t)
        scan = replace(scan, range_min=0.55, ranges=np.where(scan.ranges < 0.55, too_close, scan.ranges))
        return np.nanmin(intake.admit(scan, t).known_ranges)

    for step in range(13):
        assert nearest_m(0.05 * step, 0.1 * step, [pole]) == pytest.approx(1 - 0.05 * step, abs=0.02)
    assert nearest_m(0.65, 1.3, []) > 2


@pytest.mark.parametrize("nothing", [np.inf, 12.0, 11.0, 65.535])
def test_no_return_given_as_a_range_makes_no_wall(nothing):
    ranges = np.where(np.arange(360) < 100, np.linspace(2, 5, 360), nothing)
    known = with_open_space(Scan(0.0, 0.0, math.tau / 360, 0.1, 12.0, ranges), PROFILE.lidar).known_ranges
    assert np.flatnonzero(np.isfinite(known)).tolist() == list(range(100))


def test_a_turtlebots_scan_is_open_where_it_says_nan_or_is_trimmed():
    trimmed = Scan(0.0, math.radians(90), math.radians(1), 0.0, 100.0, np.array([2.0, *[np.nan] * 88, 2.5]))
    view = View(with_open_space(trimmed, load_profile("turtlebot3").lidar), CENTRED)
    assert (view.informative_share, len(view.ranges)) == (1.0, 360)
    assert view.points[0] == pytest.approx((0, 2), abs=0.04)
