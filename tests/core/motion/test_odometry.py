import math

import numpy as np
import pytest

from courier.core.geometry import Pose, Twist
from courier.core.motion.gyro import Gyro
from courier.core.motion.odometry import Odometer
from courier.core.readings import Imu, Odometry


def on_a_circle(turned):
    return Pose(math.sin(turned), 1 - math.cos(turned), turned)


@pytest.mark.parametrize(("gyro_rps", "slips"), [(0.7, True), (1.02, False)], ids=["slip", "bias"])
def test_the_gyro_gives_the_turn_and_shows_slip_but_not_by_its_bias(gyro_rps, slips):
    odometer, pose = Odometer(0.4), Pose()
    for now in np.arange(41) / 40:  # the wheels report one metre and one radian in one second
        odometer.observe(Odometry(now, on_a_circle(now), Twist(1, 1)))
        odometer.observe(Imu(now, (0, 0, gyro_rps), (0, 0, 9.81)))
        pose = pose.compose((motion := odometer.advance(now)).corrected())
    x, y, yaw = on_a_circle(gyro_rps)
    assert pose == pytest.approx((x / gyro_rps, y / gyro_rps, yaw), abs=1e-3)
    assert (motion.slipped_m > 0) == slips


def test_a_reset_of_the_odometry_is_no_motion_and_what_came_before_it_counts():
    odometer = Odometer(0.4)
    odometer.observe(Odometry(0.0, Pose(100), Twist()))
    odometer.advance(0.0)
    for stamp, pose in ((0.1, Pose(100.1)), (0.2, Pose(yaw=math.pi / 2)), (0.3, Pose(0, 0.1, math.pi / 2))):
        odometer.observe(Odometry(stamp, pose, Twist()))
    motion = odometer.advance(0.3)
    assert motion.has_leapt and motion.step == pytest.approx((0.2, 0, 0))
    assert not odometer.advance(0.4).has_leapt


def test_a_fast_gyro_is_summed_exactly_in_whatever_order_it_comes():
    rng, gyro = np.random.default_rng(0), Gyro()
    stamps, rates = np.arange(41) / 40, rng.normal(0, 1, 41)
    for at in (0, *1 + rng.permutation(40)):
        gyro.add(stamps[at], rates[at])
    assert gyro.turn(0.0, 1.0) == pytest.approx((rates[1:].sum() / 40, 0.0))


def test_a_slow_gyro_admits_to_what_it_misses():
    rng, gyro = np.random.default_rng(0), Gyro()
    rates = np.convolve(rng.normal(0, 0.05, 30_001), np.ones(30), "same")  # at 100 Hz, and it changes within 0.3 s
    gyro.add(0.0, rates[0])
    errors, variances = [], []
    for second in range(1, 301):
        gyro.add(second, rates[100 * second])
        turn, variance = gyro.turn(second - 1, second)
        errors.append(turn - rates[100 * second - 100 : 100 * second].mean())
        variances.append(variance)
    assert 1 < np.mean(variances) / np.var(errors) < 4
