"""The gate on a real robot: arming, slow sensors, and a shadow."""

import math
from dataclasses import replace

import numpy as np
import pytest

from courier.autonomy.intake.returns import with_open_space
from courier.core.geometry import Twist
from courier.core.messages import STILL, NavCommand, SafetyMode, TeleopCommand
from courier.core.profile import load_profile
from courier.core.readings import Estop, Imu, Odometry, Scan

FLAT_OUT = Twist(3.0, 0.0)


def switched_on(make_cart, name="courier"):
    cart = make_cart(load_profile(name).changed(depth=None), start_stopped=True)
    cart.gate.disarm(cart.now)
    cart.run(0.5)
    return cart


@pytest.mark.parametrize("kind", [TeleopCommand, NavCommand])
@pytest.mark.parametrize(("name", "crawl_mps", "top_mps"), [("courier", 0.3, 1.5), ("turtlebot3", 0.11, 0.22)])
def test_it_stands_until_reset_and_crawls_until_armed(make_cart, kind, name, crawl_mps, top_mps):
    cart = switched_on(make_cart, name)
    assert set(cart.run(0.5, FLAT_OUT, kind)) == {STILL}
    cart.run(0.5)
    assert cart.reset()[0]
    assert max(twist.v for twist in cart.run(1.5, FLAT_OUT, kind)) == pytest.approx(crawl_mps)
    assert (cart.state.cause, cart.state.armed) == ("unarmed", False)
    assert cart.gate.arm(cart.now) == (False, "Not armed: the robot has not come to rest.")
    cart.run(1.5)
    assert cart.gate.arm(cart.now)[0]
    assert max(twist.v for twist in cart.run(1.5, FLAT_OUT, kind)) == pytest.approx(top_mps)
    cart.gate.disarm(cart.now)
    assert cart.run(0.1, FLAT_OUT, kind)[-1].v == pytest.approx(crawl_mps)


def test_unarmed_it_turns_slowly_too(make_cart):
    cart = switched_on(make_cart)
    cart.reset()
    assert max(twist.w for twist in cart.run(1.0, Twist(0.0, 5.0))) == pytest.approx(0.8)


def test_arming_lifts_the_stop_at_start_up_but_does_not_obey_a_held_command(make_cart):
    cart = switched_on(make_cart)
    cart.run(0.2, FLAT_OUT)
    assert cart.gate.arm(cart.now)[0]
    assert set(cart.run(0.5, FLAT_OUT)) == {STILL}
    assert (cart.state.cause, cart.state.armed) == ("held_command", True)


def test_arming_does_not_lift_a_stop_that_was_pressed_since_start_up(make_cart):
    cart = switched_on(make_cart)
    cart.hear(Estop(0.0, True), Estop(0.0, False))
    done, answer = cart.gate.arm(cart.now)
    assert (done, "Reset it first" in answer) == (False, True)
    assert set(cart.run(0.5, FLAT_OUT)) == {STILL}


def test_it_is_not_armed_while_a_sensor_is_silent(make_cart):
    cart = switched_on(make_cart)
    cart.tamper = lambda message: None if isinstance(message, Scan) else message
    cart.run(0.5)
    assert cart.gate.arm(cart.now) == (False, "Not armed: the scan is silent.")


def test_timeouts_follow_the_profiles_rates(make_cart):
    """A 5 Hz lidar that stamps its first ray, so that each scan is a whole turn old."""

    def sluggish(message):
        if not isinstance(message, Scan):
            return message
        return replace(message, stamp=message.stamp - 0.2) if round(message.stamp * 10 - 0.25) % 2 else None

    causes = {}
    for name in ("turtlebot3", "courier"):
        cart = make_cart(load_profile(name).changed(depth=None))
        cart.tamper = sluggish
        cart.run(0.5)
        causes[name] = STILL in cart.run(2.0, Twist(0.2, 0.0))
        cart.tamper = lambda message: None if isinstance(message, Scan) else message
        assert cart.run(0.6, Twist(0.2, 0.0))[-1] == STILL
    assert causes == {"turtlebot3": False, "courier": True}


@pytest.mark.parametrize("force", [(math.nan,) * 3, (0.0, 0.0, 0.0), (0.3, -0.2, 0.05)], ids=["absent", "zero", "no g"])
def test_an_imu_that_gives_no_gravity_does_not_stop_it(make_cart, force):
    cart = make_cart()
    cart.tamper = lambda message: replace(message, acceleration=force) if isinstance(message, Imu) else message
    assert cart.run(2.0, Twist(0.5, 0.0))[-1] == Twist(0.5, 0.0)


def test_zeros_count_as_open_space_only_while_something_returns():
    partly, covered = (Scan(0.0, 0.0, 0.1, 0.0, 100.0, np.array(ranges)) for ranges in ([0.0, 2.0], [0.0, 0.0]))
    lidar = load_profile("turtlebot3").changed(lidar={"nan_is_no_return": False}).lidar
    seen = with_open_space(partly, lidar)
    assert (seen.known_ranges.tolist(), seen.range_max) == ([math.inf, 2.0], 8.0)
    assert np.isnan(with_open_space(covered, lidar).known_ranges).all()


@pytest.mark.parametrize(("shadow", "mode"), [(True, SafetyMode.PROTECTIVE_STOP), (False, SafetyMode.EMERGENCY_STOP)])
def test_only_a_shadow_puts_up_with_someone_else_driving(make_cart, shadow, mode):
    cart = make_cart(load_profile().changed(depth=None, ros={"shadow": shadow}))

    def driven(message):
        if not isinstance(message, Odometry):
            return message
        return replace(message, pose=message.pose._replace(x=2.5 * (message.stamp - 100)), twist=Twist(2.5, 0.0))

    cart.tamper = driven
    cart.run(1.0)
    assert cart.state.mode is mode
