"""The small pieces that ROS messages are made of."""

import array
import math

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs import msg as geometry
from std_msgs.msg import Header

from courier.core.geometry import Array, Pose, Twist
from courier.core.profile import Mount
from courier.recordings.decoding import planar_pose as planar_pose
from courier.recordings.decoding import planar_twist as planar_twist
from courier.recordings.decoding import seconds as seconds
from courier.recordings.decoding import stamp_of as stamp_of

MAP, BASE = "map", "base_link"
_PLANAR = np.ix_((0, 1, 5), (0, 1, 5))  # x, y and yaw, in a covariance over x, y, z, roll, pitch and yaw


def time(seconds: float) -> Time:
    sec, nanosec = divmod(round(seconds * 1e9), 1_000_000_000)
    return Time(sec=sec, nanosec=nanosec)


def header(stamp: float, frame: str) -> Header:
    return Header(stamp=time(stamp), frame_id=frame)


def packed(values: Array, typecode: str = "d") -> array.array:
    """An array as rclpy takes it without looking at each element."""
    return array.array(typecode, np.asarray(values, dtype=typecode).tobytes())


def vector(x: float, y: float, z: float) -> geometry.Vector3:
    return geometry.Vector3(x=float(x), y=float(y), z=float(z))


def quaternion(yaw: float, pitch: float = 0.0, roll: float = 0.0) -> geometry.Quaternion:
    (cr, sr), (cp, sp), (cy, sy) = ((math.cos(angle / 2), math.sin(angle / 2)) for angle in (roll, pitch, yaw))
    x, y = sr * cp * cy - cr * sp * sy, cr * sp * cy + sr * cp * sy
    return geometry.Quaternion(x=x, y=y, z=cr * cp * sy - sr * sp * cy, w=cr * cp * cy + sr * sp * sy)


def pose(planar: Pose) -> geometry.Pose:
    position = geometry.Point(x=float(planar.x), y=float(planar.y))
    return geometry.Pose(position=position, orientation=quaternion(planar.yaw))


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


def transform(stamp: float, parent: str, child: str, planar: Pose) -> geometry.TransformStamped:
    motion = geometry.Transform(translation=vector(planar.x, planar.y, 0.0), rotation=quaternion(planar.yaw))
    return geometry.TransformStamped(header=header(stamp, parent), child_frame_id=child, transform=motion)


def mounting(mount: Mount, base: str) -> geometry.TransformStamped:
    roll, pitch, yaw = mount.angles
    place = geometry.Transform(
        translation=vector(mount.x_m, mount.y_m, mount.z_m), rotation=quaternion(yaw, pitch, roll)
    )
    return geometry.TransformStamped(header=header(0.0, base), child_frame_id=mount.frame, transform=place)
