"""Faults in what the stack hears. Each takes a message on its way there, and returns those that arrive instead."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from courier.core.geometry import Pose, Twist
from courier.core.messages import Command
from courier.core.profile import Mount
from courier.core.readings import Imu, Message, Odometry, Scan

Fault = Callable[[Any], list[Message]]


def dropped(_: Message) -> list[Message]:
    return []


def changed(**fields: Any) -> Fault:
    return lambda message: [replace(message, **fields)]


def restamped(shift_s: float) -> Fault:
    return lambda message: [replace(message, stamp=message.stamp + shift_s)]


def repeated(last: Message) -> Fault:
    return lambda _: [last]


def frozen(last: Message) -> Fault:
    """A hung driver that goes on stamping its last reading."""
    return lambda message: [replace(last, stamp=message.stamp)]


def delayed(seconds: float) -> Fault:
    queue: deque[Message] = deque()

    def fault(message: Message) -> list[Message]:
        queue.append(message)
        return [queue.popleft()] if message.stamp - queue[0].stamp >= seconds else []

    return fault


def flooded(copies: int, kind: type[Command]) -> Fault:
    """A command, and copies of it of some kind. They are unstamped, so that every one must be taken in."""
    return lambda command: [command, *[kind(0.0, command.twist)] * copies]


def blinded(mount: Mount, half_angle_rad: float) -> Fault:
    """Mud on the lidar: the beams within an angle of straight ahead tell nothing."""

    def fault(scan: Scan) -> list[Message]:
        bearings = mount.pose.yaw + (-scan.angles if mount.upside_down else scan.angles)
        return [replace(scan, ranges=np.where(np.cos(bearings) >= math.cos(half_angle_rad), np.nan, scan.ranges))]

    return fault


def driven(last: Odometry, twist: Twist) -> Fault:
    """Odometry of a base that moves at this twist from now on."""

    def fault(odometry: Odometry) -> list[Message]:
        nonlocal last
        v, w = twist.scaled(odometry.stamp - last.stamp)
        last = Odometry(odometry.stamp, last.pose.compose(Pose(v, 0.0, w)), twist)
        return [last]

    return fault


def in_g(imu: Imu) -> list[Message]:
    x, y, z = (part / 9.81 for part in imu.acceleration)
    return [replace(imu, acceleration=(x, y, z))]


def with_a_second_lidar(scan: Scan) -> list[Message]:
    """It faces backward, sees nothing, and reports just after the robot's own."""
    return [scan, replace(scan, stamp=scan.stamp + 1e-3, ranges=np.full(len(scan.ranges), np.inf), frame="rear")]
