"""Slowing for blind corners, from behind which someone may step out."""

import math

import numpy as np

from courier.core.geometry import Array
from courier.core.kernels import kernel

SECTORS, SIGHT_M = 90, 4.0
SECTOR_RAD = math.tau / SECTORS
HIDING_M = 0.8  # a step in range that is deep enough to hold a person
SCREEN_M = 0.7  # anything narrower hides nobody for long
AHEAD_RAD = 1.4
AT_CORNER_MPS, GAIN_PER_S = 0.4, 0.4  # and so much faster for each metre from it


@kernel
def corner_speed_mps(x: float, y: float, yaw: float, obstacles: Array) -> float:
    """The speed for the nearest edge ahead that the lidar cannot see round. Infinite if there is none."""
    ranges_m = np.full(SECTORS, SIGHT_M)
    for point in range(len(obstacles)):
        east, north = obstacles[point, 0] - x, obstacles[point, 1] - y
        if east**2 + north**2 < SIGHT_M**2:
            sector = math.floor((math.atan2(north, east) - yaw + math.pi) / SECTOR_RAD) % SECTORS
            ranges_m[sector] = min(ranges_m[sector], math.hypot(east, north))
    nearest_m, first = np.inf, 0
    for end in range(1, SECTORS + 1):
        if end < SECTORS and abs(ranges_m[end] - ranges_m[end - 1]) < HIDING_M:
            continue
        if ranges_m[first:end].sum() * SECTOR_RAD > SCREEN_M:
            for edge, beyond in ((first, first - 1), (end - 1, end % SECTORS)):
                if abs((edge + 0.5) * SECTOR_RAD - math.pi) < AHEAD_RAD and ranges_m[beyond] > ranges_m[edge]:
                    nearest_m = min(nearest_m, ranges_m[edge])
        first = end
    return AT_CORNER_MPS + GAIN_PER_S * nearest_m
