import numpy as np
import pytest

from courier.core.geometry import Twist
from courier.core.messages import NavCommand, SafetyMode, TeleopCommand
from courier.core.readings import BaseStop, Bumper, Estop, Ground, Imu, Odometry, Scan, Supervisor
from courier.testing.stop_rig import faults

GO, STILL = Twist(1.0, 0.0), Twist()
SWITCHES = {"estop": Estop, "base_stop": BaseStop, "bumper": Bumper}


def latched(cart):
    return cart.state.mode is SafetyMode.EMERGENCY_STOP and cart.command == STILL and cart.state.cause


def tap(cart):
    cart.hear(Estop(0.0, True), Estop(0.0, False))


@pytest.mark.parametrize("kind", [TeleopCommand, NavCommand])
@pytest.mark.parametrize("cause", SWITCHES)
def test_the_briefest_press_stops_at_once_and_latches_in_every_mode(cart, cause, kind):
    cart.run(0.5, GO, kind)
    cart.hear(SWITCHES[cause](0.0, True), SWITCHES[cause](0.0, False))
    assert latched(cart) == cause
    assert set(cart.run(2.0, GO, kind)) == {STILL}
    assert latched(cart) == cause


@pytest.mark.parametrize(
    ("cause", "kind", "change"),
    [
        ("tipping", Imu, {"acceleration": (0.0, 6.0, 7.7)}),
        ("overspeed", Odometry, {"twist": Twist(1.8, 0.0)}),
        ("overspeed", Odometry, {"twist": Twist(1.0, 3.0)}),
        ("uncommanded", Odometry, {"twist": Twist(1.4, 0.0)}),
        ("uncommanded", Odometry, {"twist": Twist(-0.4, 0.0)}),
        ("uncommanded", Odometry, {"twist": Twist(1.0, 0.8)}),
    ],
)
def test_readings_that_show_an_emergency_latch_and_bar_the_reset(cart, cause, kind, change):
    last = Odometry(cart.now, cart.pose, cart.twist)
    fault = faults.driven(last, **change) if kind is Odometry else faults.changed(**change)
    cart.tamper = lambda message: fault(message)[0] if isinstance(message, kind) else message
    cart.run(0.15, GO)
    assert latched(cart) == cause
    cart.run(2.0, GO)
    assert not cart.reset()[0]
    cart.tamper = lambda message: message
    cart.run(1.0, GO)
    assert latched(cart) == cause
    assert cart.reset()[0]


def test_one_jolt_is_not_tipping(cart):
    cart.hear(Imu(cart.now + 0.01, (0, 0, 0), (15.0, 0.0, 9.81)))
    assert set(cart.run(0.5, GO)) == {GO}


def test_a_required_supervisor_must_keep_speaking(make_cart):
    cart = make_cart(supervisor_timeout_s=0.5)
    assert cart.run(1.0, GO, also=lambda now: [Supervisor(now)])[-1] == GO
    assert set(cart.run(0.475, GO)) == {GO}
    cart.run(0.05, GO)
    assert latched(cart) == "supervisor"
    cart.run(2.0)
    assert "heartbeat" in cart.reset()[1]


def test_a_bump_at_standstill_clears_by_itself(make_cart):
    cart = make_cart()
    cart.run(0.5, STILL)
    cart.hear(Bumper(cart.now, True))
    assert set(cart.run(0.5, GO)) == {STILL}
    assert (cart.state.mode, cart.state.cause) == (SafetyMode.PROTECTIVE_STOP, "bumper")
    cart.hear(Bumper(cart.now, False))
    assert cart.command == GO


def test_a_blow_that_halts_the_wheels_before_the_bumper_reports_is_an_emergency(cart):
    cart.now += 0.025
    cart.hear(Odometry(cart.now, cart.pose, STILL), Bumper(cart.now, True))
    assert latched(cart) == "bumper"


def test_a_gate_that_starts_stopped_needs_a_reset_and_a_fresh_command(make_cart):
    cart = make_cart(start_stopped=True)
    assert set(cart.run(1.0, GO)) == {STILL}
    assert latched(cart) == "startup"
    assert cart.reset()[0]
    assert set(cart.run(1.0, GO)) == {STILL}


def test_a_latched_gate_keeps_publishing_zero(cart):
    tap(cart)
    assert cart.run(1.0) == [STILL] * 20


@pytest.mark.parametrize("cause", SWITCHES)
def test_no_reset_while_the_cause_remains(cart, cause):
    cart.hear(SWITCHES[cause](0.0, True))
    cart.run(2.0)
    assert not cart.reset()[0]
    cart.hear(SWITCHES[cause](0.0, False))
    assert cart.reset()[0]


def test_no_reset_until_the_robot_has_rested(cart):
    tap(cart)
    while not cart.twist.is_still:
        assert cart.reset() == (False, "Not reset: the robot has not come to rest.")
        cart.run(0.025)
    assert not cart.reset()[0]
    cart.run(0.3)
    assert cart.reset()[0]


def test_on_declared_ice_the_reset_waits_out_the_slide(cart):
    cart.hear(Ground(0.0, 0.1))
    tap(cart)
    cart.run(1.5)
    assert not cart.reset()[0]
    cart.run(1.0)
    assert cart.reset()[0]


def test_no_reset_with_a_dead_sensor(cart):
    tap(cart)
    cart.tamper = lambda message: None if isinstance(message, Scan) else message
    cart.run(2.0)
    assert cart.reset() == (False, "Not reset: the scan is silent.")


@pytest.mark.parametrize("kind", [TeleopCommand, NavCommand])
@pytest.mark.parametrize("letting_go", [STILL, None])
def test_after_a_reset_the_driver_must_let_go_and_then_it_ramps_from_zero(cart, kind, letting_go):
    tap(cart)
    cart.run(1.5, GO, kind)
    assert cart.reset()[0]
    assert set(cart.run(1.0, GO, kind)) == {STILL}
    assert cart.state.cause == "held_command"
    cart.run(0.3, letting_go, kind)
    speeds = [0.0, *(twist.v for twist in cart.run(1.0, GO, kind))]
    assert speeds[-1] == GO.v
    assert np.diff(speeds).max() <= 0.05 * cart.profile.limits.acceleration_mps2 + 1e-9


def test_a_command_sent_before_the_reset_is_not_fresh_when_it_arrives_after(cart):
    tap(cart)
    cart.run(1.5, STILL)
    cart.run(0.2)
    assert cart.reset()[0]
    cart.hear(TeleopCommand(cart.now - 0.1, GO))
    assert {cart.command, *cart.run(0.5, GO)} == {STILL}


def test_a_clock_jump_releases_neither_the_latch_nor_a_held_command(cart):
    tap(cart)
    cart.now -= 20
    cart.run(3.0, GO)
    assert latched(cart) == "estop"
    assert cart.reset()[0]
    cart.now -= 20
    assert set(cart.run(4.0, GO)) == {STILL}
