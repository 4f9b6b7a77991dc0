"""Finding the doorways and other gaps in a scan."""

import math

import numpy as np

from courier.core.geometry import Array
from courier.core.kernels import inlined, kernel

FACE_M, NOISE_M = 0.3, 0.05  # returns this near the nearest one, and no further off than this, are the same jamb


@kernel
def find_gaps(points: Array, origin: Array, narrowest_m: float, widest_m: float, reach_m: float) -> Array:
    """Rows of a gap's middle (x, y) and the direction through it (x, y), from returns in beam order.

    A gap has an edge on one side, past which the lidar sees on, and on the other side whatever is nearest to that edge.
    One that is seen head on has two such edges, and is found twice.
    """
    count = len(points)
    gaps, found = np.empty((2 * count, 4)), 0
    for edge in range(count):
        for onward in (1, -1):
            beyond = points[(edge + onward) % count]
            if _distance(points[edge], origin) > reach_m or _distance(points[edge], beyond) < narrowest_m:
                continue
            if _distance(beyond, origin) < _distance(points[edge], origin) - narrowest_m:
                continue  # this is the edge of a shadow, not of the thing that casts it
            jamb = _facing(points, origin, edge, onward)
            width_m, middle = _distance(points[edge], jamb), (jamb + points[edge]) / 2
            if not narrowest_m <= width_m <= widest_m:
                continue
            through = onward * np.array((jamb[1] - points[edge, 1], points[edge, 0] - jamb[0])) / width_m
            far_side, room_m = middle + through * narrowest_m / 2, narrowest_m / 2 - NOISE_M
            if _is_clear(points, middle, width_m / 2 - 2 * NOISE_M) and _is_clear(points, far_side, room_m):
                gaps[found, :2], gaps[found, 2:] = middle, through
                found += 1
    return gaps[:found]


@kernel
def _facing(points: Array, origin: Array, edge: int, onward: int) -> Array:
    """The middle of the surface that is nearest to an edge, within the half turn past it. Infinite if there is none."""
    x, y = points[edge, 0] - origin[0], points[edge, 1] - origin[1]
    distances = np.full(len(points), np.inf)
    for other in range(len(points)):
        if onward * (x * (points[other, 1] - origin[1]) - y * (points[other, 0] - origin[0])) > 1e-9:
            distances[other] = _distance(points[other], points[edge])
    nearest = distances.argmin()
    if distances[nearest] == np.inf:
        return np.full(2, np.inf)
    total, count = np.zeros(2), 0
    for near in np.flatnonzero(distances < distances[nearest] + NOISE_M):
        if _distance(points[near], points[nearest]) < FACE_M:
            total, count = total + points[near], count + 1
    return total / count


@kernel
def _is_clear(points: Array, centre: Array, radius_m: float) -> bool:
    """A wall that is seen at a slant has returns far apart, but no room between them."""
    return bool(((points[:, 0] - centre[0]) ** 2 + (points[:, 1] - centre[1]) ** 2).min() > radius_m**2)


@inlined
def _distance(a: Array, b: Array) -> float:
    return math.hypot(a[0] - b[0], a[1] - b[1])
