"""Depth frames and point clouds, as points in the base frame: finite, in range, off the robot, and not too many."""

import math

import numpy as np

from courier.autonomy.intake.faults import Fault, Faults
from courier.core.geometry import Array
from courier.core.kernels import kernel
from courier.core.motion.footprint import body_distance
from courier.core.profile import Depth, Lidar, Profile
from courier.core.readings import Cloud, DepthCloud, DepthImage, DepthInfo

MAX_ROWS, MAX_COLUMNS = 180, 160  # of a depth frame. The rows are what shows a low obstacle far off
OPTICAL = np.array(((0, 0, 1), (-1, 0, 0), (0, -1, 0)))  # from right, down and ahead to ahead, left and up
SKIN_M = 0.01

UNCALIBRATED = Fault(
    "depth frames are left out, since no CameraInfo of their size has come",
    "Let the driver publish one on the profile's ros.topics.depth_info",
)


class Clouds:
    def __init__(self, profile: Profile, faults: Faults) -> None:
        self._profile, self._faults = profile, faults
        self._calibration: DepthInfo | None = None

    def admit(self, reading: Cloud | DepthImage | DepthInfo) -> Cloud | None:
        depth, lidar = self._profile.depth, self._profile.lidar
        match reading:
            case DepthInfo():
                self._calibration = reading
            case DepthImage() if depth:
                info = self._calibration
                fits = info is not None and reading.depths_m.shape == (info.height_px, info.width_px)
                self._faults.note("depth.calibration", None if fits else UNCALIBRATED, reading.stamp, after_s=1.0)
                if info and fits:
                    return DepthCloud(reading.stamp, self._placed(unprojected(reading, info), depth, True))
            case DepthCloud() if depth:
                some = reading.points[:: 1 + len(reading.points) // (MAX_ROWS * MAX_COLUMNS)]
                return DepthCloud(reading.stamp, self._placed(some, depth, "optical" in reading.frame))  # REP 103
            case Cloud() if lidar.is_3d and not isinstance(reading, DepthCloud):
                return type(reading)(reading.stamp, self._placed(reading.points, lidar, False))
        return None

    def _placed(self, points: Array, sensor: Depth | Lidar, is_optical: bool) -> Array:
        rotation = np.array(sensor.rotation) @ (OPTICAL if is_optical else np.eye(3))
        ranges_m, hull = (sensor.range_min_m, sensor.range_max_m), self._profile.body.hull
        return _in_base(np.ascontiguousarray(points, np.float32), rotation, sensor.position, ranges_m, hull)


def unprojected(image: DepthImage, info: DepthInfo) -> Array:
    """Points in the optical frame, for evenly spread pixels."""
    down, across = math.ceil(info.height_px / MAX_ROWS), math.ceil(info.width_px / MAX_COLUMNS)
    return _unprojected(np.ascontiguousarray(image.depths_m[::down, ::across], np.float32), info.matrix, down, across)


@kernel
def _unprojected(depths_m: Array, matrix: Array, down: int, across: int) -> Array:
    points = np.empty((*depths_m.shape, 3), np.float32)
    for row in range(depths_m.shape[0]):
        for column in range(depths_m.shape[1]):
            points[row, column, 0] = depths_m[row, column] * (column * across - matrix[0, 2]) / matrix[0, 0]
            points[row, column, 1] = depths_m[row, column] * (row * down - matrix[1, 2]) / matrix[1, 1]
            points[row, column, 2] = depths_m[row, column]
    return points.reshape(-1, 3)


@kernel
def _in_base(
    points: Array,
    rotation: Array,
    origin: tuple[float, float, float],
    ranges_m: tuple[float, float],
    hull: Array,
) -> Array:
    placed, count = np.empty_like(points), 0
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        if ranges_m[0] ** 2 < x * x + y * y + z * z <= ranges_m[1] ** 2:
            for axis in range(3):
                placed[count, axis] = (
                    origin[axis] + rotation[axis, 0] * x + rotation[axis, 1] * y + rotation[axis, 2] * z
                )
            count += body_distance(placed[count, 0], placed[count, 1], 1.0, 0.0, hull, 0.0) > SKIN_M
    return placed[:count]
