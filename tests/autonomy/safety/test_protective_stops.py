import math
from dataclasses import replace

import numpy as np
import pytest

from courier.autonomy.safety.field import turning_braking_mps2
from courier.core.geometry import Pose, Twist
from courier.core.messages import NavCommand, SafetyMode, SpeedCap, TeleopCommand
from courier.core.readings import Ground, Imu, Odometry, Scan, StopRequest
from scans import box_walls

GO, STILL, FLAT_OUT = Twist(1.0, 0.0), Twist(), Twist(1.5, 0.0)


def stopped_for(cart):
    return cart.state.mode is SafetyMode.PROTECTIVE_STOP and cart.command == STILL and cart.state.cause


def spoil(cart, kind, change):
    cart.tamper = lambda message: change(message) if isinstance(message, kind) else message


def repeating():
    first = []

    def change(message):
        first.append(message)
        return replace(first[0], stamp=message.stamp)

    return change


FAULTS = {
    "absent": lambda message: None,
    "late": lambda message: replace(message, stamp=message.stamp - 0.6),
    "from the future": lambda message: replace(message, stamp=message.stamp + 5),
    "stamp stands still": lambda message: replace(message, stamp=101.0),
    "stamp is no number": lambda message: replace(message, stamp=math.nan),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(
    ("kind", "cause"), [(Scan, "scan"), (Odometry, "odometry"), (Imu, "imu"), (TeleopCommand, "no_command")]
)
def test_an_input_that_is_not_fresh_stops_the_robot_until_it_is(cart, kind, cause, fault):
    spoil(cart, kind, FAULTS[fault])
    cart.run(0.4 if kind is Scan else 0.3, GO)
    assert stopped_for(cart) == cause
    assert set(cart.run(0.6, GO)) == {STILL}
    spoil(cart, kind, lambda message: message)
    assert cart.run(0.2, GO)[-1] == GO


@pytest.mark.parametrize(
    ("kind", "cause", "change"),
    [
        (Scan, "scan", {"ranges": np.full(360, np.nan)}),
        (Scan, "scan", {"ranges": np.zeros(360)}),
        (Scan, "scan", {"ranges": np.empty(0)}),
        (Scan, "scan", {"angle_step": 0.0}),
        (Odometry, "odometry", {"pose": Pose(math.nan)}),
        (Imu, "imu", {"acceleration": (math.inf, 0.0, 9.81)}),
        (TeleopCommand, "bad_command", {"twist": Twist(math.nan, 0.0)}),
        (TeleopCommand, "bad_command", {"twist": Twist(1.0, math.inf)}),
    ],
)
def test_garbage_stops_the_robot(cart, kind, cause, change):
    spoil(cart, kind, lambda message: replace(message, **change))
    cart.run(0.3, GO)
    assert stopped_for(cart) == cause


@pytest.mark.parametrize(("kind", "cause"), [(Scan, "scan"), (Odometry, "odometry")])
def test_a_sensor_that_repeats_itself_under_new_stamps_stays_distrusted_at_rest(cart, kind, cause):
    spoil(cart, kind, repeating())
    cart.run(0.4, GO)
    assert stopped_for(cart) == cause
    assert set(cart.run(3.0, GO)) == {STILL}


def test_it_never_moves_before_its_first_scan(make_cart):
    cart = make_cart()
    spoil(cart, Scan, lambda scan: None)
    assert set(cart.run(1.0, GO)) == {STILL}


def test_a_silent_controller_stops_the_robot(cart):
    assert cart.run(1.0, GO, NavCommand)[-1] == GO
    cart.run(0.275)
    assert stopped_for(cart) == "no_command"


def test_it_stops_short_of_a_wall_and_may_back_away(cart):
    cart.walls.append(((4.0, -3.0), (4.0, 3.0)))
    cart.run(10.0, FLAT_OUT)
    assert stopped_for(cart) == "obstacle"
    assert 0.02 < 4.0 - cart.pose.x - cart.profile.body.front_m < 0.3
    assert cart.run(0.5, Twist(-0.3, 0.0))[-1] == Twist(-0.3, 0.0)


def test_the_field_follows_the_arc(make_cart):
    def slowed(turn_rps):
        cart = make_cart()
        cart.discs = [(1.5, 1.5, 0.2)]
        command = Twist(1.0, turn_rps)
        return set(cart.run(2.5, command)) != {command}

    assert [slowed(turn_rps) for turn_rps in (-0.67, 0.0, 0.67)] == [False, False, True]


def test_it_does_not_drive_where_the_lidar_does_not_look(make_cart):
    cart = make_cart()
    spoil(
        cart,
        Scan,
        lambda scan: replace(scan, angle_min=scan.angle_min + 45 * scan.angle_step, ranges=scan.ranges[45:-45]),
    )
    assert set(cart.run(0.5, Twist(-0.5, 0.0))) == {STILL}
    assert stopped_for(cart) == "unseen"
    assert set(cart.run(0.5, Twist(-0.02, 0.0))) == {STILL}  # nor does it creep there
    assert cart.run(0.5, GO)[-1] == GO


def test_being_lost_stops_the_controller_but_not_the_operator(cart):
    def lost(now):
        return [SpeedCap(now, "localization", 0.0, "it is lost")]

    cart.run(0.5, GO, NavCommand, lost)
    assert stopped_for(cart) == "localization"
    assert cart.run(0.5, GO, TeleopCommand, lost)[-1] == GO


def test_a_stage_that_set_a_cap_and_fell_silent_allows_nothing(cart):
    cart.run(0.3, GO, NavCommand)
    cart.hear(SpeedCap(cart.now, "localization", 0.5, "it is unsure"))
    assert set(cart.run(0.9, GO, NavCommand)) == {Twist(0.5, 0.0)}
    cart.run(0.2, GO, NavCommand)
    assert stopped_for(cart) == "localization"


def test_a_command_beyond_the_limits_is_slowed_along_its_arc(cart):
    assert cart.run(0.1, Twist(3.0, 1.0))[-1] == pytest.approx((1.5, 0.5))
    assert cart.run(0.1, Twist(1.0, 3.6))[-1] == pytest.approx((0.5, 1.8))
    assert cart.run(0.1, Twist(-2.0, 0.0))[-1] == pytest.approx((-cart.profile.limits.reverse_mps, 0.0))


@pytest.mark.parametrize(
    ("friction", "speed_mps"), [(1.0, 1.5), (0.4, 1.5), (0.1, 0.75), (1e-12, 0), (-1.0, 0), (math.nan, 0)]
)
def test_declared_ground_lowers_the_speed(cart, friction, speed_mps):
    cart.hear(Ground(0.0, friction))
    assert cart.run(0.5, FLAT_OUT)[-1].v == pytest.approx(speed_mps)


def test_when_the_clock_jumps_back_it_stops_and_then_goes_on_with_no_restart(cart):
    cart.now -= 50
    cart.hear()
    assert stopped_for(cart) == "clock"
    assert set(cart.run(1.5, GO)) == {STILL}
    assert cart.twist.is_still
    assert cart.run(1.5, GO)[-1] == GO


def test_a_clock_jump_does_not_make_a_lost_robot_found(cart):
    cart.hear(SpeedCap(cart.now, "localization", 0.0, "it is lost"))
    cart.now -= 50
    assert set(cart.run(4.0, GO, NavCommand)) == {STILL}


def test_less_braking_is_counted_on_in_a_turn_and_on_declared_ice(cart):
    profile = cart.profile
    assert turning_braking_mps2(profile, 0.8, FLAT_OUT) == profile.envelope.braking_mps2
    assert turning_braking_mps2(profile, 0.1, FLAT_OUT) == pytest.approx(profile.envelope.braking_mps2 / 4)
    about_the_inner_wheel = Twist(profile.body.wheel_track_m / 2, 1.0)
    assert turning_braking_mps2(profile, 0.8, about_the_inner_wheel) == pytest.approx(profile.envelope.braking_mps2 / 2)


def test_odometry_that_stays_away_for_long_is_no_emergency(cart):
    """Its last reading shows motion, and by now the gate has forgotten the command for it."""
    cart.tamper = lambda message: None if isinstance(message, Odometry) else message
    cart.run(5.0, GO)
    assert (cart.state.mode, cart.state.cause) == (SafetyMode.PROTECTIVE_STOP, "odometry")
    cart.tamper = lambda message: message
    assert cart.run(0.5, GO)[-1] == GO


def test_pushing_on_at_a_corner_does_not_inch_the_body_up_to_it(make_cart):
    gaps_m = []
    for seed in range(6):
        cart, noise = make_cart(), np.random.default_rng(seed)
        cart.walls = np.vstack((cart.walls, box_walls(0.45, 0.265, 0.65, 2.0)))
        spoil(cart, Scan, lambda scan, noise=noise: replace(scan, ranges=scan.ranges + noise.normal(0, 0.03, 360)))
        cart.run(20.0, Twist(0.5, 0.0))
        gaps_m.append(0.45 - cart.pose.x - cart.profile.body.front_m)
    assert min(gaps_m) > 0.005, gaps_m


@pytest.mark.parametrize(("lasts_s", "stops"), [(0.1, False), (0.4, True)])
def test_a_lone_return_in_the_way_stops_it_only_if_the_next_scan_repeats_it(cart, lasts_s, stops):
    x_m = cart.pose.x + 1.2

    def speck(scan):
        ranges = scan.ranges.copy()
        ranges[round(-scan.angle_min / scan.angle_step)] = x_m - cart.pose.x - cart.profile.lidar.x_m
        return replace(scan, ranges=ranges)

    spoil(cart, Scan, speck)
    commands = cart.run(lasts_s, FLAT_OUT)
    assert (min(command.v for command in commands) < GO.v) == stops


def test_no_reset_is_granted_while_the_body_skids_round_on_locked_wheels(cart):
    cart.hear(StopRequest(cart.now))
    spoil(cart, Imu, lambda imu: replace(imu, rate=(0, 0, 0.6)))
    cart.run(1.2)
    assert cart.twist == STILL and cart.reset() == (False, "Not reset: the robot has not come to rest.")
    spoil(cart, Imu, lambda imu: imu)
    cart.run(0.5)
    assert cart.reset()[0]
