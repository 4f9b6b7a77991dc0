"""Distances between the robot's rectangular body and points."""

import math
from typing import Any

import numpy as np

from courier.geometry import Array
from courier.kernels import inlined, kernel


@inlined
def body_distance(dx: float, dy: float, cos: float, sin: float, half_length: float, half_width: float) -> float:
    """From a body heading along (cos, sin) to a point (dx, dy) from its centre. Negative inside."""
    ahead, aside = abs(cos * dx + sin * dy) - half_length, abs(cos * dy - sin * dx) - half_width
    zero: Any = np.float32(0.0)  # a plain 0.0 would drag a float32 caller into double precision
    out_ahead, out_aside = max(ahead, zero), max(aside, zero)
    return math.sqrt(out_ahead * out_ahead + out_aside * out_aside) + min(max(ahead, aside), zero)


@kernel
def swept_distances(poses: Array, points: Array, half_length: float, half_width: float) -> Array:
    """For each point, how near the body comes to it over the poses (x, y, yaw, ...)."""
    nearest = np.full(len(points), np.inf)
    for pose in poses:
        cos, sin = math.cos(pose[2]), math.sin(pose[2])
        for i in range(len(points)):
            distance = body_distance(points[i, 0] - pose[0], points[i, 1] - pose[1], cos, sin, half_length, half_width)
            nearest[i] = min(nearest[i], distance)
    return nearest


@kernel
def corners(poses: Array, half_length: float, half_width: float) -> Array:
    """The body's four corners at each pose (x, y, yaw, ...), as (N, 4, 2), anticlockwise from the front left."""
    placed = np.empty((len(poses), 4, 2))
    for i, pose in enumerate(poses):
        cos, sin = math.cos(pose[2]), math.sin(pose[2])
        for corner, (front, left) in enumerate(((1, 1), (-1, 1), (-1, -1), (1, -1))):
            placed[i, corner, 0] = pose[0] + front * half_length * cos - left * half_width * sin
            placed[i, corner, 1] = pose[1] + front * half_length * sin + left * half_width * cos
    return placed
