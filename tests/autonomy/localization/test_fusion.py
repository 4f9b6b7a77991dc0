"""The localization stage without scans, against the ways in which real sensors fail."""

import math
from dataclasses import replace

import numpy as np
import pytest
import shapely

from courier.autonomy.clock import ClockJump
from courier.autonomy.localization.fusion import Fusion
from courier.core.geometry import Pose, Twist, wrap
from courier.core.messages import Health, InitialPose
from courier.core.readings import Fix, Imu, Odometry
from courier.world.features import Feature
from courier.world.model import Level, World
from open_ground import COURIER, DATUM, GROUND, SETTINGS, Drive

SURE = np.diag((0.1, 0.1, 0.02)) ** 2


def spoiling(kind, **changes):
    return lambda readings: [replace(each, **changes) if isinstance(each, kind) else each for each in readings]


def apart_m(moments, others):
    return max(a.estimate.pose.distance(b.estimate.pose) for a, b in zip(moments, others, strict=True))


def settled(**faults):
    drive = Drive(**faults)
    drive.go(3, v=0)
    drive.go(30)
    return drive


def test_a_step_in_the_fixes_changes_only_map_to_odom():
    drive = settled(fix_noise_m=0.3)
    before, odom = drive.go(1)[-1].estimate, drive.odom
    drive.fix_offset = (0, 10)
    estimates = [moment.estimate for moment in drive.go(60)]
    wheels = [odom.compose(Pose(0.2 * tick)) for tick in range(1, 301)]
    assert np.array([estimate.odom_pose for estimate in estimates]) == pytest.approx(np.array(wheels))
    placed = [estimate.map_from_odom.compose(drive.odom) for estimate in (before, estimates[-1])]
    assert placed[1].y - placed[0].y == pytest.approx(10, abs=2.5)


@pytest.mark.parametrize("claim_m", [1.0, math.nan])
@pytest.mark.parametrize(("off_m", "seconds"), [(15, 1), (700, 25)])
@pytest.mark.parametrize("v", [0.0, 1.0])
def test_multipath_hardly_moves_the_estimate(off_m, seconds, claim_m, v):
    """Its twin hears nothing for that time, which is all that a wise filter can make of such fixes."""
    fooled, deaf = (Drive(told=False, claim_m=claim_m, rate_hz=2) for _ in range(2))
    for drive in (fooled, deaf):
        drive.go(3, v=0)
        drive.go(30, v)
    fooled.fix_offset, deaf.has_fix = (0, off_m), False
    assert apart_m(fooled.go(seconds, v), deaf.go(seconds, v)) < 0.01
    fooled.fix_offset, deaf.has_fix = (0, 0), True
    assert apart_m(fooled.go(10, v), deaf.go(10, v)) < 0.5


@pytest.mark.parametrize(
    ("wheel_scale", "gyro_bias", "v"), [(1.0, 0.0, 1.0), (1.3, 0.0, 0.0), (1.1, 0.005, 1.0), (1.0, 0.01, 0.0)]
)
def test_it_reacquires_after_an_outage_and_is_degraded_meanwhile(wheel_scale, gyro_bias, v):
    drive = Drive(rate_hz=2, fix_noise_m=0.5)
    drive.go(30, v=0)
    drive.go(60)
    drive.has_fix, drive.wheel_scale, drive.gyro_bias = False, wheel_scale, gyro_bias
    outage = drive.go(120, v=0.5)
    assert (outage[-1].error_m > 15) == (wheel_scale > 1 or gyro_bias > 0)  # far outside the gate
    for _, estimate in outage[6:]:
        vague = np.linalg.eigvalsh(estimate.covariance[:2, :2])[-1] >= SETTINGS.lost_sigma_m**2
        assert estimate.health is (Health.LOST if vague else Health.DEGRADED)
    assert (outage[180].estimate.health, outage[180].estimate.reason) == (Health.DEGRADED, "it has no GNSS fix")
    drive.has_fix, drive.wheel_scale, drive.gyro_bias = True, 1.0, 0.0
    back = drive.go(15, v)
    assert all(moment.estimate.health is not Health.GOOD for moment in back if moment.error_m > 2)
    assert back[-1].error_m < 2
    assert "GNSS" not in drive.go(2, v)[-1].estimate.reason


@pytest.mark.parametrize("seed", range(12))
def test_with_no_pose_and_no_compass_it_finds_any_heading_in_15_m(seed):
    drive = Drive(Pose(40, -25, wrap(seed * math.tau / 12)), told=False, seed=seed, gyro_bias=0.01)
    standing = drive.go(3, v=0)[-1]
    assert standing.estimate.health is Health.LOST
    assert standing.estimate.covariance[2, 2] > 1
    end = drive.go(15)[-1]
    assert end.error_deg < 5
    assert end.error_m < 1.5
    assert end.estimate.health is not Health.LOST


@pytest.mark.parametrize("wrong_deg", [40, 90, 180])
def test_a_confident_but_wrong_heading_is_given_up(wrong_deg):
    drive = Drive(rate_hz=2)
    drive.truth = Pose(yaw=math.radians(wrong_deg))
    end = drive.go(90)[-1]
    assert end.error_m < 2.5
    assert end.error_deg < 8


def test_a_wild_first_fix_is_given_up():
    drive = Drive(told=False, rate_hz=2, fix_offset=(700, 0))
    drive.fix_offset = (0, 0)
    assert drive.go(30)[-1].error_m < 2


def test_a_world_with_no_datum_takes_its_first_valid_fix():
    drive = Drive(Pose(40, -25, 2), told=False, world=World("open", (GROUND,)), has_fix=False, fix_noise_m=0.1)
    assert drive.go(2)[-1].estimate.pose == pytest.approx((2, 0, 0), abs=0.02)
    assert drive.stage.datum is None
    drive.has_fix = True
    end = drive.go(20)[-1]
    assert DATUM.to_map(*drive.stage.datum.to_earth(*end.estimate.pose.xy)) == pytest.approx(end.truth.xy, abs=0.5)


def test_a_map_that_is_not_tied_to_the_earth_ignores_fixes():
    level = Level(GROUND.bounds, (Feature("building", shapely.box(90, 90, 99, 99)),))
    drive = Drive(world=World("hall", (level,)), fix_offset=(3, 0))
    assert drive.go(5)[-1].error_m < 0.1
    assert drive.stage.datum is None


@pytest.mark.parametrize("told", [True, False])
def test_spinning_with_an_antenna_off_centre_leaves_the_position_alone(told):
    drive = Drive(told=told, antenna_m=0.5, fix_noise_m=0.0, rate_hz=10)
    drive.go(3, v=0)
    drive.go(20)
    start = drive.go(3, v=0)[-1].estimate.pose
    assert max(start.distance(moment.estimate.pose) for moment in drive.go(20, v=0, w=0.8)) < 0.1


@pytest.mark.parametrize(
    ("post", "named"),
    [
        *[(spoiling(Fix, sigma_m=sigma_m), "GNSS reports a covariance") for sigma_m in (0.0, -1.0, 1e150, math.inf)],
        *[(spoiling(Fix, latitude=latitude), "GNSS reports an impossible") for latitude in (math.nan, 1e9)],
        *[(spoiling(Fix, stamp=stamp), "GNSS is stamped") for stamp in (0.0, 1e9)],
        (spoiling(Fix, latitude=-45.0, longitude=-171.0), "GNSS is ignored"),
        (spoiling(Fix, latitude=0.0, longitude=99.0), "GNSS is ignored"),
        *[(spoiling(Imu, rate=(0.0, 0.0, rate)), "the IMU") for rate in (math.nan, math.inf, 1e6)],
        (spoiling(Imu, stamp=1e9), "the IMU is stamped"),
        *[(spoiling(Odometry, pose=Pose(x)), "the odometry") for x in (math.nan, 1e300)],
    ],
)
def test_a_sensor_that_sends_nonsense_is_named_and_does_no_harm(post, named):
    drive = Drive(rate_hz=2)
    drive.go(5)
    drive.post = post
    assert named in drive.go(5)[-1].estimate.reason
    drive.post = list
    end = drive.go(6)[-1]
    assert end.error_m < 1
    assert np.linalg.eigvalsh(end.estimate.covariance).min() > 0
    assert named not in end.estimate.reason


@pytest.mark.parametrize("variance", [0.0, -1.0, 1e300, math.nan])
def test_a_starting_pose_with_a_senseless_covariance_leaves_the_state_finite(variance):
    fusion = Fusion(World("open", (GROUND,), datum=DATUM), COURIER, SETTINGS)
    fusion.observe(InitialPose(0.0, Pose(1, 1), np.full((3, 3), variance)))
    for t in (0.0, 1.0, 2.0):
        fusion.observe(Odometry(t, Pose(), Twist()))
        fusion.observe(Fix(t, DATUM.latitude, DATUM.longitude, 1.0))
        fusion.update()
    assert fusion.belief.pose.distance(Pose()) < 1.5
    assert np.linalg.eigvalsh(fusion.belief.covariance).min() > 0


def test_a_base_that_restarts_its_odometry_does_not_move_the_robot():
    drive = settled(rate_hz=2)
    drive.odom = Pose()
    moments = drive.go(3)
    assert max(moment.error_m for moment in moments) < 1.5
    assert "odometry has leapt" in moments[0].estimate.reason


@pytest.mark.parametrize("gain", [0.0, -1.0])
def test_a_gyro_that_is_mounted_wrongly_is_named_and_left_out(gain):
    drive = Drive(gyro_gain=gain, has_fix=False)
    before = drive.go(8, w=0.5)[-1].estimate
    assert "check its mount" in before.reason
    assert before.pose.to(drive.go(2, w=0.5)[-1].estimate.pose).yaw == pytest.approx(1.0, abs=0.01)


def test_a_receiver_that_sticks_does_not_hold_the_robot_back():
    drive = settled(rate_hz=1, claim_m=math.nan, fix_noise_m=0.3)
    drive.go(60)
    latitude, longitude = DATUM.to_earth(*drive.truth.xy)
    drive.post = spoiling(Fix, latitude=latitude, longitude=longitude)
    end = drive.go(60)[-1]
    assert end.error_m < 12  # of the 60 m that it has driven
    assert "stand still" in end.estimate.reason


def test_late_and_shuffled_readings_give_the_same_estimate():
    rng, under_way = np.random.default_rng(0), []

    def delayed(readings):
        now = readings[0].stamp
        delays_s = {Odometry: 0.0, Imu: 0.12, Fix: 1.5}
        under_way.extend((now + rng.uniform(0, delays_s[type(each)]), each) for each in readings)
        under_way.append((now + 0.3, readings[0]))  # and every odometry a second time
        arrived = [each for due, each in under_way if due <= now]
        under_way[:] = [(due, each) for due, each in under_way if due > now]
        return [arrived[at] for at in rng.permutation(len(arrived))]

    runs = []
    for post in (list, delayed):
        drive = Drive(rate_hz=20, fix_noise_m=0.0, post=post)
        runs.append(drive.go(1, 0) + [moment for w in (0.4, -0.5, 0.0, 0.6) for moment in drive.go(4, 1.5, w)])
    assert apart_m(*runs) < 0.15  # a fix taken for fresh would be up to 2 m behind


def test_it_learns_the_gyros_bias_and_the_wheels_scale_while_driving():
    drive = Drive(rate_hz=2, wheel_scale=1.08, gyro_bias=0.01, fix_noise_m=0.3)
    drive.go(200)
    drive.has_fix = False
    assert drive.go(50)[-1].error_m < 1.5  # unlearned, the scale would cost 4 m and the bias 12 m


def test_it_learns_a_compass_that_is_turned_and_bent():
    drive = Drive(rate_hz=1, told=False, fix_noise_m=0.3)
    drive.compass = lambda yaw: wrap(yaw + 2.5 + 0.1 * math.sin(yaw) + drive.rng.normal(0, 0.02))
    for _ in range(8):
        drive.go(60, 1.5)
        drive.go(4, 1.5, math.pi / 8)
    drive.has_fix, drive.gyro_bias = False, 0.002  # left alone, this would turn it by 14°
    outage = drive.go(60, 1.5) + drive.go(4, 1.5, math.pi / 8) + drive.go(60, 1.5)
    assert outage[-1].error_deg < 7


def test_an_imu_whose_orientation_never_changes_is_no_compass():
    plain, frozen = (Drive(has_fix=False, rate_hz=2, compass=lambda _, h=heading: h) for heading in (math.nan, 0.0))
    assert apart_m(plain.go(40, w=0.01), frozen.go(40, w=0.01)) < 0.01


def test_the_covariance_is_honest_under_drifting_fixes():
    inside = []
    for seed in range(8):
        rng = np.random.default_rng(100 + seed)
        drive = Drive(told=False, seed=seed, rate_hz=1, wheel_scale=rng.normal(1, 0.03), fix_offset=rng.normal(0, 2, 2))
        memory = math.exp(-1 / 60)
        for second in range(300):
            drive.fix_offset = memory * drive.fix_offset + rng.normal(0, 2 * math.sqrt(1 - memory**2), 2)
            truth, estimate = drive.go(1, w=0.1 * math.sin(second / 10))[0]
            error = truth.xy - estimate.pose.xy
            inside.append(error @ np.linalg.solve(estimate.covariance[:2, :2], error) < 5.991)
    assert 0.88 < np.mean(inside) < 0.995


def fed(fusion, t, wheels, fix=None, measured=None):
    fusion.observe(Odometry(t, wheels, Twist(1.0)))
    fusion.observe(Imu(t, (0.0, 0.0, 0.0), (0.0, 0.0, 9.81)))
    if fix is not None:
        fusion.observe(Fix(t, *DATUM.to_earth(*fix), 1.5))
    fusion.update()
    if measured:
        fusion.fuse_pose(measured, np.diag((16.0, 16.0, 1000.0)))
    return fusion.belief


def test_spinning_wheels_do_not_drag_it_from_where_it_is_measured_to_be():
    fusion = Fusion(World("open", (GROUND,)), COURIER, SETTINGS)
    fusion.restart(Pose(), SURE)
    errors = []
    for t in np.arange(125) / 5:
        truth = Pose(t - np.clip(t - 15, 0, 4))  # stuck for four seconds
        errors.append(fed(fusion, t, Pose(t), measured=truth).pose.distance(truth))
    assert max(errors) < 0.35


def test_it_passes_from_open_ground_to_buildings_and_back():
    """Beside the building the fixes are 12 m out and the walls are seen. Elsewhere the fixes are 2 m out."""
    level = Level(GROUND.bounds, (Feature("building", shapely.box(40, 3, 100, 20)),))
    fusion = Fusion(World("campus", (level,), datum=DATUM), COURIER, SETTINGS)
    fusion.restart(Pose(), SURE)
    errors, doubts = {True: [], False: []}, set()
    for t in np.arange(700) / 5:
        beside = 35 < t < 105
        fix = t - 0.2, -12.0 if 40 < t < 100 else 2.0
        belief = fed(fusion, t, Pose(1.03 * t), fix, Pose(t) if beside else None)
        errors[40 < t < 105].append(belief.pose.distance(Pose(t)))
        doubts.add(fusion.doubt)
    assert max(errors[True]) < 0.15
    assert max(errors[False]) < 2
    assert doubts == {""}


def test_fixes_never_overrule_measured_poses():
    fusion = Fusion(World("open", (GROUND,), datum=DATUM), COURIER, SETTINGS)
    fusion.restart(Pose(), SURE)
    for t in range(210):  # the last ten seconds are between walls
        belief = fed(fusion, t, Pose(t), (t, 40), Pose(t) if t < 200 else None)
        assert belief.pose.distance(Pose(t)) < 0.1
    assert "40 m off" in fusion.complaint


def test_a_clock_jump_resets_it_and_it_starts_again():
    drive = settled()
    drive.truth = Pose(-60, 80, 2)
    drive.stage.observe(ClockJump(drive.now, 100.0), drive.now)
    after = drive.go(20)
    assert after[1].estimate.health is Health.LOST
    assert "clock" in after[1].estimate.reason
    assert after[-1].error_m < 1.5
    assert after[-1].estimate.health is not Health.LOST


def test_one_very_late_odometry_changes_nothing():
    drive, twin = settled(rate_hz=2), settled(rate_hz=2)
    drive.stage.observe(Odometry(drive.now - 20, Pose(), Twist()), drive.now)
    assert apart_m(drive.go(2), twin.go(2)) == 0
