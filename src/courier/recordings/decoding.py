"""Standard ROS messages as readings, for bags and live nodes alike: rosbags and rclpy name their fields the same."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from courier.autonomy.intake.returns import with_open_space
from courier.core.errors import InputError
from courier.core.geometry import Array, Pose, Twist, quaternion_yaw
from courier.core.profile import Lidar, TiltedMount
from courier.core.readings import ABSENT, Cloud, DepthImage, DepthInfo, Fix, Imu, Message, Odometry, Scan

AnyCloud = TypeVar("AnyCloud", bound=Cloud)

POINT_TYPES = {7: "f4", 8: "f8"}  # by PointField's datatype
DEPTH_ENCODINGS = {"16UC1": ("u2", 0.001), "mono16": ("u2", 0.001), "32FC1": ("f4", 1.0)}  # REP 118
MAX_POINTS = 4_000_000


def frame_name(given: str) -> str:
    return given.lstrip("/")


def seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec / 1e9


def stamp_of(message: Any) -> float:
    return seconds(message.header.stamp)


def planar_pose(full: Any) -> Pose:
    turn = full.orientation
    return Pose(full.position.x, full.position.y, quaternion_yaw(turn.x, turn.y, turn.z, turn.w))


def planar_twist(full: Any) -> Twist:
    return Twist(full.linear.x, full.angular.z)


def commanded_twist(command: Any) -> Twist:
    """Of a `Twist` or a `TwistStamped`."""
    return planar_twist(getattr(command, "twist", command))


def decoders(lidar: Lidar, imu: TiltedMount) -> dict[str, Callable[[Any], Message]]:
    """By the keys of `SENSORS`."""
    imus, scans = partial(imu_from_ros, mount=imu), partial(scan_from_ros, lidar)
    return {"odom": odometry_from_ros, "imu": imus, "fix": fix_from_ros, "scan": scans}


def odometry_from_ros(odometry: Any) -> Odometry:
    return Odometry(stamp_of(odometry), planar_pose(odometry.pose.pose), planar_twist(odometry.twist.twist))


def imu_from_ros(imu: Any, mount: TiltedMount) -> Imu:
    """The reading in the axes of the base. A field whose covariance begins with −1 is absent, and becomes NaN."""
    rate, force = (
        ABSENT if covariance[0] == -1 else mount.to_base((vector.x, vector.y, vector.z))
        for vector, covariance in (
            (imu.angular_velocity, imu.angular_velocity_covariance),
            (imu.linear_acceleration, imu.linear_acceleration_covariance),
        )
    )
    return Imu(stamp_of(imu), rate, force, _heading(imu, mount))


def _heading(imu: Any, mount: TiltedMount) -> float:
    """Where the base's x axis points, in the fixed frame of the IMU's orientation."""
    x, y, z, w = imu.orientation.x, imu.orientation.y, imu.orientation.z, imu.orientation.w
    never_filled_in = x == y == z == 0 and not (w and imu.orientation_covariance[0])
    if imu.orientation_covariance[0] == -1 or never_filled_in:
        return math.nan
    i, j, k = mount.rotation[0]  # the base's x axis, in the IMU's axes
    east = (w * w + x * x - y * y - z * z) * i + 2 * (x * y - w * z) * j + 2 * (x * z + w * y) * k
    north = 2 * (x * y + w * z) * i + (w * w - x * x + y * y - z * z) * j + 2 * (y * z - w * x) * k
    return math.atan2(north, east)


def fix_from_ros(fix: Any) -> Fix:
    """A claimed variance that is negative or NaN gives a sigma of −1, so that the filter can name the sensor."""
    variance = (float(fix.position_covariance[0]) + float(fix.position_covariance[4])) / 2
    sigma_m = math.sqrt(variance) if variance >= 0 else -1.0
    # A receiver that has no position yet may send zeros, and still leave its status at 0.
    on_earth = abs(fix.latitude) <= 90 and abs(fix.longitude) <= 180 and (fix.latitude, fix.longitude) != (0, 0)
    valid = fix.status.status >= 0 and on_earth
    return Fix(stamp_of(fix), fix.latitude, fix.longitude, sigma_m if fix.position_covariance_type else math.nan, valid)


def cloud_from_ros(kind: type[AnyCloud], cloud: Any) -> AnyCloud:
    """Of a `PointCloud2` with any further fields and padding."""
    fields = {field.name: field for field in cloud.fields}
    if not all(axis in fields and fields[axis].datatype in POINT_TYPES for axis in "xyz"):
        raise InputError("The point cloud needs x, y and z as float32 or float64.")
    if cloud.height * cloud.width > MAX_POINTS:
        raise InputError(f"The point cloud has {cloud.height * cloud.width} points; the limit is {MAX_POINTS}.")
    shape, strides = (cloud.height, cloud.width), (cloud.row_step or cloud.width * cloud.point_step, cloud.point_step)
    points = np.empty((*shape, 3), np.float32)
    for number, field in enumerate(map(fields.__getitem__, "xyz") if points.size else ()):
        points[..., number] = _array(cloud, shape, POINT_TYPES[field.datatype], field.offset, strides)
    return kind(stamp_of(cloud), points.reshape(-1, 3), frame_name(cloud.header.frame_id))


def depth_from_ros(image: Any) -> DepthImage:
    if image.encoding not in DEPTH_ENCODINGS:
        raise InputError(f"The depth frame's encoding is {image.encoding[:40]}, and must be 16UC1 or 32FC1.")
    code, unit_m = DEPTH_ENCODINGS[image.encoding]
    pixels = _array(image, (image.height, image.width), code, 0, (image.step, np.dtype(code).itemsize))
    return DepthImage(stamp_of(image), pixels * np.float32(unit_m))


def depth_info_from_ros(info: Any) -> DepthInfo:
    """The frames are rectified, so it is the projection matrix that counts. ROS 1 writes its name as a capital."""
    projection, raw = (
        np.reshape(getattr(info, name, getattr(info, name.upper(), ())), (3, -1))[:, :3] for name in "pk"
    )
    matrix = np.array(projection if projection[0, 0] else raw, float)
    if not (matrix[0, 0] > 0 and matrix[1, 1] > 0 and np.isfinite(matrix).all()):
        raise InputError("The depth camera is not calibrated.")
    across, down = max(info.binning_x, 1), max(info.binning_y, 1)
    matrix /= np.array([[across], [down], [1]])
    return DepthInfo(stamp_of(info), info.width // across, info.height // down, matrix, np.zeros(5))


def _array(message: Any, shape: tuple[int, int], code: str, offset: int, strides: tuple[int, int]) -> Array:
    try:
        return np.ndarray(shape, "<>"[bool(message.is_bigendian)] + code, message.data, offset, strides)
    except (TypeError, ValueError):
        raise InputError(f"The message has {len(message.data)} bytes, too few for {shape[1]}×{shape[0]}.") from None


def scan_from_ros(lidar: Lidar, scan: Any) -> Scan:
    fan = scan.angle_min, scan.angle_increment, scan.range_min, scan.range_max, np.array(scan.ranges)
    return with_open_space(Scan(stamp_of(scan), *fan, scan.time_increment, frame_name(scan.header.frame_id)), lidar)
