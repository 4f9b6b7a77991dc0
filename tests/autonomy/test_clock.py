"""What both hosts do for every stage: keep its time steady, and thin its scans."""

import numpy as np
import pytest

from courier.autonomy.clock import SteadyClock
from courier.autonomy.mission.mission import Order
from courier.autonomy.stack import Stack
from courier.autonomy.warmup import EMPTY_WORLD
from courier.core.geometry import Pose, Twist
from courier.core.messages import Compartment, Estimate, Health, Obstacles, SafetyMode, SafetyState
from courier.core.profile import load_profile
from courier.core.readings import Imu, Odometry, StopRequest
from courier.core.settings import load_settings
from courier.world.model import Place
from scans import box_walls, scan_of


def stand(stack, start_s, seconds, also=lambda now: ()):
    """What the stack publishes while the robot stands in a room, with a lidar of 40 Hz."""
    published = []
    for now in (start_s + np.arange(0, seconds, 0.025)).tolist():
        sensed = Odometry(now, Pose(), Twist()), Imu(now, (0, 0, 0), (0, 0, 9.81))
        published += stack.step(now, [*sensed, scan_of(box_walls(-3, -3, 3, 3), stamp=now), *also(now)])
    return published


def stack_of(*names):
    return Stack(EMPTY_WORLD, load_profile().changed(depth=None), load_settings(), names=names)


@pytest.mark.parametrize("jump_s", [-600.0, 600.0])
def test_a_stamp_by_the_old_clock_counts_only_while_it_may_have_been_in_flight(jump_s):
    clock = SteadyClock(0.1)
    assert clock.advance(1000.0, most_s=2.0) is None
    assert clock.advance(1000.0 + jump_s, most_s=2.0).stamp == pytest.approx(1000.1)
    old, new = StopRequest(999.9), StopRequest(1000.0 + jump_s)
    assert [clock.to_steady(each).stamp for each in (old, new, StopRequest(0.0))] == pytest.approx([999.9, 1000.1, 0])
    assert [clock.to_host(clock.to_steady(each)).stamp for each in (old, new)] == pytest.approx([old.stamp, new.stamp])
    assert clock.advance(1001.5 + jump_s, most_s=2.0) is None
    assert abs(clock.to_steady(StopRequest(1001.5)).stamp - clock.now) == pytest.approx(600)


def test_a_jump_releases_no_stop_and_neither_unlocks_nor_forgets_a_parcel():
    def located(now):
        return [Estimate(now, 0, Pose(), np.eye(3) / 100, Pose(), Health.GOOD)]

    stack = stack_of("mission", "safety")
    stack.mission.deliver(Order(Place("shop", 0, 0), Place("hall", 8, 0), code="2468"), 1000.0)
    stand(stack, 1000.0, 2.5, located)
    stand(stack, 1002.5, 0.3, lambda now: [StopRequest(0.0), *located(now)])
    parcels = dict(stack.mission.parcels)
    after = stand(stack, 400.0, 3.0, located)
    assert {each.locked for each in after if isinstance(each, Compartment)} == {True}
    assert {each.mode for each in after if isinstance(each, SafetyState)} == {SafetyMode.EMERGENCY_STOP}
    assert len(parcels) == 1 and stack.mission.parcels == parcels
    assert after[-1].stamp == pytest.approx(403, abs=0.2)


def test_a_fast_lidar_is_thinned_and_a_reading_from_the_future_blocks_none_after_it():
    stack = stack_of("perception")
    stand(stack, 10.0, 0.1, lambda now: [scan_of(stamp=now + 50), Odometry(now + 50, Pose(), Twist())])
    stamps = [each.stamp for each in stand(stack, 10.1, 1.0) if isinstance(each, Obstacles)]
    assert len(stamps) > 10 and np.diff(stamps) == pytest.approx(0.075)
