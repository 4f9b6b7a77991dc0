"""Distances between the robot's rectangular body and points."""

import math
from typing import Any

import numpy as np

from courier.core.geometry import Array
from courier.core.kernels import inlined, kernel, vector_kernel

TICKS_PER_M = 10_000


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


def packed(points: Array) -> Array:
    """Points as a row of x and a row of y in single precision, which vector instructions need."""
    return np.ascontiguousarray(points.T, np.float32)


@vector_kernel
def clearance(
    points: Array, x: float, y: float, cos: float, sin: float, half_length: float, half_width: float
) -> float:
    """From a body to the nearest of the `packed` points: negative with one inside, and at most a metre."""
    body: Any = np.float32(cos), np.float32(sin), np.float32(half_length), np.float32(half_width)
    least = np.int32(TICKS_PER_M)  # the least of some integers is found with vector instructions; of floats it is not
    for i in range(points.shape[1]):
        distance = body_distance(
            points[0, i] - np.float32(x), points[1, i] - np.float32(y), body[0], body[1], body[2], body[3]
        )
        least = min(least, np.int32(distance * np.float32(TICKS_PER_M)))
    return least / TICKS_PER_M
