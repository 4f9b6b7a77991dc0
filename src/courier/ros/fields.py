"""The small pieces that ROS messages are made of."""

import array
import math
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs import msg as geometry
from std_msgs.msg import Header

from courier.geometry import Array, Pose, Twist, quaternion_yaw

MAP, ODOM, BASE = "map", "odom", "base_link"
_PLANAR = np.ix_((0, 1, 5), (0, 1, 5))  # x, y and yaw, in a covariance over x, y, z, roll, pitch and yaw


def time(seconds: float) -> Time:
    sec, nanosec = divmod(round(seconds * 1e9), 1_000_000_000)
    return Time(sec=sec, nanosec=nanosec)


def seconds(stamp: Time) -> float:
    return stamp.sec + stamp.nanosec / 1e9


def header(stamp: float, frame: str) -> Header:
    return Header(stamp=time(stamp), frame_id=frame)


def stamp_of(message: Any) -> float:
    return seconds(message.header.stamp)


def packed(values: Array, typecode: str = "d") -> array.array:
    """An array as rclpy takes it without looking at each element."""
    return array.array(typecode, np.asarray(values, dtype=typecode).tobytes())


def pairs(values: array.array) -> Array:
    return np.array(values, dtype=float).reshape(-1, 2)


def vector(x: float, y: float, z: float) -> geometry.Vector3:
    return geometry.Vector3(x=float(x), y=float(y), z=float(z))


def quaternion(yaw: float, upside_down: bool = False) -> geometry.Quaternion:
    cos, sin = math.cos(yaw / 2), math.sin(yaw / 2)
    return geometry.Quaternion(x=cos, y=sin, w=0.0) if upside_down else geometry.Quaternion(z=sin, w=cos)


def pose(planar: Pose) -> geometry.Pose:
    position = geometry.Point(x=float(planar.x), y=float(planar.y))
    return geometry.Pose(position=position, orientation=quaternion(planar.yaw))


def planar_pose(full: geometry.Pose) -> Pose:
    turn = full.orientation
    return Pose(full.position.x, full.position.y, quaternion_yaw(turn.x, turn.y, turn.z, turn.w))


def uncertain_pose(planar: Pose, covariance: Array) -> geometry.PoseWithCovariance:
    full = np.zeros((6, 6))
    full[_PLANAR] = covariance
    return geometry.PoseWithCovariance(pose=pose(planar), covariance=full.ravel())


def planar_covariance(full: geometry.PoseWithCovariance) -> Array:
    return np.reshape(full.covariance, (6, 6))[_PLANAR]


def twist(planar: Twist) -> geometry.Twist:
    full = geometry.Twist()
    full.linear.x, full.angular.z = float(planar.v), float(planar.w)
    return full


def planar_twist(full: geometry.Twist) -> Twist:
    return Twist(full.linear.x, full.angular.z)


def transform(
    stamp: float, parent: str, child: str, planar: Pose, z_m: float = 0.0, upside_down: bool = False
) -> geometry.TransformStamped:
    motion = geometry.Transform(
        translation=vector(planar.x, planar.y, z_m), rotation=quaternion(planar.yaw, upside_down)
    )
    return geometry.TransformStamped(header=header(stamp, parent), child_frame_id=child, transform=motion)
