"""Distances between the robot's body and points. The body is the `hull` or the `outline` of a `Shape`."""

import math
from typing import Any

import numpy as np

from courier.core.geometry import Array
from courier.core.kernels import inlined, kernel, vector_kernel

TICKS_PER_M = 10_000


@inlined
def box_distance(ahead: float, aside: float, half_length: float, half_width: float) -> float:
    """From a rectangle to a point, given from its centre. Negative inside."""
    ahead, aside = abs(ahead) - half_length, abs(aside) - half_width
    zero: Any = np.float32(0.0)  # a plain 0.0 would drag a float32 caller into double precision
    out_ahead, out_aside = max(ahead, zero), max(aside, zero)
    return math.sqrt(out_ahead * out_ahead + out_aside * out_aside) + min(max(ahead, aside), zero)


@inlined
def body_distance(dx: float, dy: float, cos: float, sin: float, hull: Array, stretch_m: float) -> float:
    """From a body heading along (cos, sin) to a point (dx, dy) from its origin. Negative inside.

    It sweeps `stretch_m` forward and back. Off a corner that is not the box's, the answer is a little short.
    """
    ahead, aside = cos * dx + sin * dy, cos * dy - sin * dx
    distance = box_distance(ahead - hull[0, 0], aside - hull[0, 1], hull[0, 2] + stretch_m, hull[0, 3])
    for cut in range(1, len(hull)):
        beyond = hull[cut, 0] * ahead + hull[cut, 1] * aside - hull[cut, 2]
        distance = max(distance, beyond - abs(hull[cut, 0]) * stretch_m)
    return distance


@kernel
def swept_distances(poses: Array, points: Array, hull: Array) -> Array:
    """For each point, how near the body comes to it over the poses (x, y, yaw, ...)."""
    nearest = np.full(len(points), np.inf)
    for pose in poses:
        cos, sin = math.cos(pose[2]), math.sin(pose[2])
        for i in range(len(points)):
            distance = body_distance(points[i, 0] - pose[0], points[i, 1] - pose[1], cos, sin, hull, 0.0)
            nearest[i] = min(nearest[i], distance)
    return nearest


@kernel
def corners(poses: Array, outline: Array) -> Array:
    """The body's corners at each pose (x, y, yaw, ...), as (poses, corners, 2)."""
    placed = np.empty((len(poses), len(outline), 2))
    for i, pose in enumerate(poses):
        cos, sin = math.cos(pose[2]), math.sin(pose[2])
        for corner, (ahead, aside) in enumerate(outline):
            placed[i, corner, 0] = pose[0] + ahead * cos - aside * sin
            placed[i, corner, 1] = pose[1] + ahead * sin + aside * cos
    return placed


def rims(poses: Array, outline: Array) -> Array:
    """The corners and the middles of the sides, at all the poses, as (N, 2)."""
    tips = corners(np.ascontiguousarray(poses), outline)
    return np.concatenate((tips, (tips + np.roll(tips, 1, axis=1)) / 2)).reshape(-1, 2)


def packed(points: Array) -> Array:
    """Points as a row of x and a row of y in single precision, which vector instructions need."""
    return np.ascontiguousarray(points.T, np.float32)


@vector_kernel
def clearance(points: Array, x: float, y: float, cos: float, sin: float, hull: Array, stretch_m: float) -> float:
    """From a body to the nearest of the `packed` points: negative with one inside, and at most a metre."""
    if len(hull) > 1:
        least_m = 1.0
        for i in range(points.shape[1]):
            least_m = min(least_m, body_distance(points[0, i] - x, points[1, i] - y, cos, sin, hull, stretch_m))
        return least_m
    middle: Any = (
        np.float32(x + cos * hull[0, 0] - sin * hull[0, 1]),
        np.float32(y + sin * hull[0, 0] + cos * hull[0, 1]),
    )
    box: Any = np.float32(cos), np.float32(sin), np.float32(hull[0, 2] + stretch_m), np.float32(hull[0, 3])
    least = np.int32(TICKS_PER_M)  # the least of some integers is found with vector instructions; of floats it is not
    for i in range(points.shape[1]):
        dx, dy = points[0, i] - middle[0], points[1, i] - middle[1]
        distance = box_distance(box[0] * dx + box[1] * dy, box[0] * dy - box[1] * dx, box[2], box[3])
        least = min(least, np.int32(distance * np.float32(TICKS_PER_M)))
    return least / TICKS_PER_M
