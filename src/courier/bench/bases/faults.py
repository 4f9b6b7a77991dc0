"""The faults that `courier bench doctor` plants, each with the finding that must name it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from courier.bench.bases.recording import START_S, Timed
from courier.core.geometry import Pose, Twist, wrap
from courier.core.messages import BaseCommand
from courier.core.profile import TiltedMount
from courier.core.readings import Imu, Odometry, Scan
from courier.testing.standin.bases import BASES
from courier.testing.standin.description import Description, Inlet

Spoiler = Callable[[list[Timed]], list[Timed]]


class Recorded(NamedTuple):
    """A fault in a bag. `words` must be in the finding: the figure or the key that the user needs."""

    finding: str
    words: str
    spoil: Spoiler = list
    with_mounts: bool = True


class Live(NamedTuple):
    """A fault in a stand-in, or in a `meddler` on its graph. With no `finding`, the base is healthy."""

    finding: str
    words: str
    base: Description
    move: bool = False
    meddler: str = ""


def _each(kind: type, change: Callable[[Any], dict[str, Any]]) -> Spoiler:
    """Replace fields of every message of a kind."""
    return lambda told: [(at, replace(one, **change(one)) if isinstance(one, kind) else one) for at, one in told]


def _only(kind: type, keeps: Callable[[float], bool]) -> Spoiler:
    """Keep the messages of a kind by their time since the start."""
    return lambda told: [(at, one) for at, one in told if not isinstance(one, kind) or keeps(round(at - START_S, 3))]


def _imu(rates: tuple[float, float, float] = (1, 1, 1), force: float = 1.0) -> Spoiler:
    return _each(
        Imu,
        lambda imu: {
            "rate": tuple(np.multiply(imu.rate, rates)),
            "acceleration": tuple(np.multiply(imu.acceleration, force)),
        },
    )


def _imu_lying(**angles: Any) -> Spoiler:
    mount = TiltedMount(frame="", **angles)
    return _each(
        Imu, lambda imu: {"rate": mount.from_base(imu.rate), "acceleration": mount.from_base(imu.acceleration)}
    )


def _wheels(travel: float, turn: float) -> Spoiler:
    """Odometry that reports so many times the true travel and turn."""

    def spoiled(told: list[Timed]) -> Iterator[Timed]:
        true = false = Pose()
        for at, one in told:
            if isinstance(one, Odometry):
                step, true = true.to(one.pose), one.pose
                false = false.compose(Pose(travel * step.x, travel * turn * step.y, turn * wrap(step.yaw)))
                one = replace(one, pose=false, twist=Twist(travel * one.twist.v, turn * one.twist.w))
            yield at, one

    def commanded_alike(told: list[Timed]) -> list[Timed]:  # the base closes its loop on those wheels
        return _each(BaseCommand, lambda c: {"twist": Twist(abs(travel) * c.twist.v, abs(turn) * c.twist.w)})(told)

    return lambda told: commanded_alike(list(spoiled(told)))


def _idle_commander(told: list[Timed]) -> list[Timed]:
    zeros = [(at + 0.02, BaseCommand(at + 0.02, Twist())) for at, one in told if isinstance(one, BaseCommand)]
    return sorted(told + zeros, key=lambda timed: timed[0])


RECORDED = {
    "no_scan": Recorded("scan.missing", "/scan", _only(Scan, lambda _: False)),
    "no_imu": Recorded("imu.missing", "/imu/data", _only(Imu, lambda _: False)),
    "slow_scan": Recorded("scan.slow", "lidar.rate_hz: 2.5", _only(Scan, lambda at: round(10 * at) % 4 == 0)),
    "slow_odometry": Recorded("odom.slow", "odometry.rate_hz: 4", _only(Odometry, lambda at: round(40 * at) % 10 == 0)),
    "imu_drops_out": Recorded("imu.dropout", "3.0 s", _only(Imu, lambda at: not 8 < at < 11)),
    "lidar_clock_ahead": Recorded("scan.clock", "s in the future", _each(Scan, lambda s: {"stamp": s.stamp + 0.7})),
    "imu_clock_behind": Recorded("imu.clock", "s old", _each(Imu, lambda imu: {"stamp": imu.stamp - 30})),
    "unstamped_odometry": Recorded("odom.stamps", "zero", _each(Odometry, lambda _: {"stamp": 0.0})),
    "no_mounts": Recorded("scan.mount imu.mount", "tf_static", with_mounts=False),
    "imu_on_its_side": Recorded("imu.axes", "roll_deg: 90, pitch_deg: 0, yaw_deg: 0", _imu_lying(roll_deg=90)),
    "imu_upside_down": Recorded("imu.axes", "upside down", _imu_lying(roll_deg=180)),
    "imu_turned": Recorded("imu.heading", "yaw_deg: 90", _imu_lying(yaw_deg=90)),
    "acceleration_in_g": Recorded("imu.acceleration_units", "in g,", _imu(force=1 / 9.81)),
    "acceleration_negated": Recorded("imu.acceleration_sign", "negate", _imu(force=-1)),
    "gyro_in_degrees": Recorded("imu.rate_units", "degrees", _imu(rates=(math.degrees(1),) * 3)),
    "gyro_negated": Recorded("imu.rate_sign", "reversed", _imu(rates=(1, 1, -1))),
    "gyro_range": Recorded("imu.rate_scale", "by 0.5", _imu(rates=(1.9, 1.9, 1.9))),
    "lidar_reversed": Recorded(
        "scan.reversed", "is reversed", _each(Scan, lambda s: {"angle_min": s.angle_min + math.pi})
    ),
    "lidar_turned": Recorded(
        "scan.reversed", "yaw_deg: -90", _each(Scan, lambda s: {"angle_min": s.angle_min + math.pi / 2})
    ),
    "lidar_upside_down": Recorded(
        "scan.mirrored", "upside_down: true", _each(Scan, lambda s: {"ranges": s.ranges[::-1]})
    ),
    "zeros_for_open_space": Recorded(
        "scan.blind",
        "lidar.zero_is_no_return: true",
        _each(Scan, lambda s: {"ranges": np.where(s.ranges > 4.3, 0, s.ranges)}),
    ),
    "wheel_radius": Recorded("odom.scale", "wheel radius", _wheels(1.25, 1.25)),
    "wheel_separation": Recorded("odom.turn", "wheel separation", _wheels(1, 1.3)),
    "wheels_swapped": Recorded("odom.turn_sign cmd_vel.reversed", "left", _wheels(1, -1)),
    "empty_twist": Recorded("odom.twist", "speed", _each(Odometry, lambda _: {"twist": Twist()})),
    "fighting_commands": Recorded("cmd_vel.second_publisher", "cmd_vel_teleop", _idle_commander),
}

_BASE = BASES["turtlebot4"]


def _driven(**changes: Any) -> Description:
    return replace(_BASE, drive=replace(_BASE.drive, **changes))


LIVE = {
    **{
        f"healthy_{name}": Live("", "", base, move=math.isfinite(base.drive.watchdog_s)) for name, base in BASES.items()
    },
    "takes_twist": Live("cmd_vel.type", "ros.command_type: Twist", _BASE.taking_twist()),
    "latched_commands": Live("cmd_vel.qos", "transient local", _driven(inlets=(Inlet("cmd_vel", latched=True),))),
    "volatile_mounts": Live("tf_static.qos", "transient local", replace(_BASE, joints_latched=False)),
    "reliable_listener": Live("odom.qos", "/meddler", _BASE, meddler="listens"),
    "second_publisher": Live("cmd_vel.second_publisher", "/meddler", _BASE, meddler="commands"),
    "renamed_scan": Live(
        "scan.name", "ros.topics.scan: /laser", replace(_BASE, lidar=replace(_BASE.lidar, topic="laser"))
    ),
    "no_watchdog": Live("cmd_vel.watchdog", "no watchdog", _driven(watchdog_s=math.inf), move=True),
    "lidar_backward": Live(
        "scan.reversed",
        "is reversed",
        replace(_BASE, lidar=replace(_BASE.lidar, mount=_BASE.lidar.mount.model_copy(update={"yaw_deg": -90}))),
        move=True,
    ),
}
