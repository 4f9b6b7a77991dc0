"""The gate with a front and a rear lidar on one topic."""

from dataclasses import replace

import numpy as np
import pytest

from courier.core.geometry import Twist
from courier.core.messages import SafetyMode
from courier.core.profile import Mount, load_profile
from courier.core.readings import Scan
from scans import box_walls, half_scan_of

FRONT, REAR = Mount(frame="front", x_m=0.2), Mount(frame="rear", x_m=-0.2, yaw_deg=180)
PROFILE = load_profile().changed(depth=None, lidar={"frame": "front", "x_m": 0.2})
HALF_LENGTH_M = PROFILE.body.front_m


def run(cart, seconds, speed_mps, mounts=(FRONT, REAR), change=lambda scan: scan):
    """The two take turns, 50 ms apart."""
    cart.tamper = lambda message: None if isinstance(message, Scan) else message

    def scans(now):
        due = [mount for mount in mounts if round(now * 40) % 4 == 1 + 2 * (mount is REAR)]
        rng = np.random.default_rng(round(now * 40))
        return [change(half_scan_of(cart.walls, cart.discs, cart.pose, now, mount, rng)) for mount in due]

    cart.run(seconds, Twist(speed_mps, 0.0), also=scans)


@pytest.mark.parametrize("speed_mps", [1.0, -1.0])
def test_it_drives_up_to_a_wall_at_either_end_and_stops_short(make_cart, speed_mps):
    cart = make_cart(PROFILE)
    cart.walls = box_walls(-2, -9, 2, 9)
    run(cart, 5.0, speed_mps)
    assert 0 < 2 - HALF_LENGTH_M - abs(cart.pose.x) < 0.25


@pytest.mark.parametrize(
    ("alive", "speed_mps", "words"), [(FRONT, -1.0, "silent, from the lidar 'rear'"), (REAR, 1.0, "the scan is silent")]
)
def test_neither_hides_the_others_silence(make_cart, alive, speed_mps, words):
    run(cart := make_cart(PROFILE), 1.0, speed_mps)
    assert cart.state.mode is SafetyMode.CLEAR
    run(cart, 0.5, speed_mps, [alive])
    assert (cart.command, cart.state.cause, words in cart.state.reason) == (Twist(), "scan", True)
    run(cart, 2.0, -speed_mps, [alive])
    assert cart.command.v == -speed_mps
    run(cart, 2.0, speed_mps)
    assert cart.command.v == speed_mps


def test_a_frozen_rear_lidar_is_noticed_between_the_front_ones_scans(make_cart):
    cart = make_cart(PROFILE)
    frozen = half_scan_of(cart.walls, (), cart.pose, 0.0, REAR)
    run(cart, 2.0, -1.0, change=lambda scan: replace(frozen, stamp=scan.stamp) if scan.frame == "rear" else scan)
    assert (cart.command, cart.state.reason) == (Twist(), "the scan is frozen, from the lidar 'rear'")


@pytest.mark.parametrize(("mount", "speed_mps"), [(FRONT, -0.5), (REAR, 0.5)])
def test_one_lidar_does_not_vouch_for_the_others_ground(make_cart, mount, speed_mps):
    run(cart := make_cart(PROFILE), 2.0, speed_mps, [mount])
    assert (cart.pose.x, cart.state.cause) == (0.0, "unseen")


def test_a_lidar_with_no_known_mount_is_named_and_opens_no_ground(make_cart):
    run(cart := make_cart(PROFILE), 2.0, -0.5, change=lambda scan: replace(scan, mount=None))
    assert (cart.pose.x, cart.state.cause) == (0.0, "unseen")
    assert "'rear' are left out" in "".join(cart.gate.findings.values())


def test_mud_is_noticed_though_it_hides_less_than_lies_outside_the_lidars_view(make_cart):
    def muddy(scan):
        return replace(scan, ranges=np.where((abs(scan.angles) < 0.6) & (scan.frame == "front"), np.nan, scan.ranges))

    run(cart := make_cart(PROFILE), 1.0, -0.5)
    run(cart, 0.5, -0.5, change=muddy)
    assert (cart.command, cart.state.reason) == (Twist(), "a part of the lidar has gone blind")
