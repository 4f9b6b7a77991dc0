"""The gate behind its intake, and with several sources of a stop."""

from dataclasses import replace

import numpy as np
import pytest

from courier.autonomy.safety.watchdog import Watchdog
from courier.core.geometry import Twist
from courier.core.messages import BaseCommand, SafetyMode
from courier.core.profile import load_profile
from courier.core.readings import Estop, Imu, Odometry, Scan, StopRequest
from scans import box_walls

FRONT_M = load_profile().body.front_m
CENTRED = load_profile().changed(depth=None, lidar={"x_m": 0.0})


def only(kind, change):
    return lambda message: change(message) if isinstance(message, kind) else message


def test_a_stop_holds_until_every_source_has_let_go(cart):
    cart.hear(Estop(cart.now, True, "left"), Estop(cart.now, True, "right"))
    cart.run(2.0)
    for other in (StopRequest(cart.now), Estop(cart.now, False, "third"), Estop(cart.now, False, "right")):
        cart.hear(other)
        assert not cart.reset()[0]
    cart.hear(Estop(cart.now, False, "left"))
    assert cart.reset()[0]


@pytest.mark.parametrize("gap_m", [0.15, 0.3, 0.6, 1.5])
def test_a_twist_of_zero_never_takes_it_into_a_wall(make_cart, gap_m):
    cart = make_cart(CENTRED)
    cart.walls = box_walls(-9, -9, FRONT_M + gap_m, 9)
    cart.tamper = only(Odometry, lambda odometry: replace(odometry, twist=Twist()))
    cart.run(6.0, Twist(1.5, 0.0))
    assert (cart.pose.x < gap_m, cart.twist) == (True, Twist())
    assert cart.state.cause == "odometry_twist" or gap_m < 0.5


def test_an_accelerometer_in_g_still_shows_it_tipping(make_cart):
    cart = make_cart()
    for force, cause in (((0.0, 0.0, 1.0), "no_command"), ((0.0, 0.7, 0.7), "tipping")):
        cart.tamper = only(Imu, lambda imu, force=force: replace(imu, acceleration=force))
        cart.run(1.0)
        assert cart.state.cause == cause


@pytest.mark.parametrize("change", [{"angle_step": 1.0}, {"range_max": 30_000.0}], ids=["degrees", "millimetres"])
def test_it_does_not_drive_by_a_scan_in_other_units(make_cart, change):
    cart, scale = make_cart(), 1000 if "range_max" in change else 1
    cart.tamper = only(Scan, lambda scan: replace(scan, ranges=scale * scan.ranges, **change))
    cart.run(1.0, Twist(1.0, 0.0))
    assert (cart.pose.x, cart.state.reason, list(cart.gate.findings)) == (0, "the scan is garbage", ["scan.units"])


def test_a_blind_ring_that_only_the_scans_tell_of_is_remembered_too(make_cart):
    cart = make_cart(CENTRED)
    cart.discs = [(3.0, 0.0, 0.2)]
    cart.tamper = only(Scan, lambda s: replace(s, range_min=0.55, ranges=np.where(s.ranges < 0.55, np.inf, s.ranges)))
    cart.run(8.0, Twist(1.0, 0.0))
    assert 0 < 2.8 - cart.pose.x - FRONT_M < 0.2


def test_it_stops_while_a_lidar_with_a_wide_blind_ring_still_sees(make_cart):
    cart = make_cart(CENTRED.changed(lidar={"range_min_m": 0.55}))
    cart.discs = [(3.0, 0.0, 0.2)]
    cart.tamper = only(Scan, lambda scan: replace(scan, ranges=np.where(scan.ranges < 0.55, np.inf, scan.ranges)))
    cart.run(8.0, Twist(1.0, 0.0))
    assert 0.45 < 2.8 - cart.pose.x < 0.7


@pytest.mark.parametrize("declared", [True, False])
def test_it_drives_past_posts_only_if_the_profile_declares_them(make_cart, declared):
    masked = CENTRED.changed(lidar={"masked_deg": [(at - 1, at + 11) for at in (0, 90, 180, -90)]})
    cart = make_cart(masked if declared else CENTRED)
    cart.tamper = only(Scan, lambda s: replace(s, ranges=np.where(masked.lidar.is_masked(s.angles), np.nan, s.ranges)))
    cart.run(3.0, Twist(1.0, 0.0))
    assert (cart.pose.x > 2) == declared


def test_it_does_not_back_away_at_once_from_what_has_blinded_it(cart):
    cart.tamper = only(Scan, lambda s: replace(s, ranges=np.where(np.abs(s.angles) < 1, np.nan, s.ranges)))
    cart.run(0.2)
    assert set(cart.run(8.0, Twist(-0.2, 0.0))) == {Twist()}
    assert (cart.state.mode, cart.run(4.0, Twist(-0.2, 0.0))[-1].v) == (SafetyMode.PROTECTIVE_STOP, -0.2)


@pytest.mark.parametrize(("last", "zeros"), [(Twist(0.0, 1.0), True), (Twist(), False)])
def test_the_watchdog_speaks_only_when_a_moving_base_is_left_without_commands(last, zeros):
    watchdog = Watchdog()
    watchdog.observe(BaseCommand(0.0, last), 0.0)
    assert [bool(watchdog.step(now)) for now in (0.25, 0.35, 1.0, 2.0)] == [False, zeros, zeros, False]


def test_one_turn_rate_that_the_pose_contradicts_latches_nothing(cart):
    """An old TurtleBot 3 reports 125 rad/s once, as its yaw passes 180°."""
    wild = iter([125.0])
    cart.tamper = only(Odometry, lambda odometry: replace(odometry, twist=Twist(odometry.twist.v, next(wild, 0.0))))
    assert set(cart.run(1.0, Twist(1.0, 0.0))) == {Twist(1.0, 0.0)}
