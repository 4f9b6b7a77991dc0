"""What the assistant's kernels know of the robot and its surroundings. Everything is in the odom frame."""

from typing import Any, NamedTuple

import numpy as np

from courier.geometry import Array
from courier.kernels import vector_kernel
from courier.motion.dynamics import Ramps
from courier.motion.footprint import body_distance

TICKS_PER_M = 10_000


class Robot(NamedTuple):
    half_length: float
    half_width: float
    margin_m: float
    ramps: Ramps  # with the braking that the gate counts on


class Scene(NamedTuple):
    delay_s: float  # of the base, as measured
    start: Array  # the state (x, y, yaw, v, w) in which a command would take effect
    extreme_starts: Array  # the same with no delay and with the longest, which the gate allows for
    returns: Array  # all that the lidar sees close by, as the gate does; `packed`
    fixed: Array  # what will still be there when the robot arrives; `packed`
    people: Array  # rows of x, y, vx, vy and radius, as they are now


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
