"""Turning a staircase of cells into a line that is no dearer and that a robot can follow."""

import math

import numpy as np
from numba import njit

from courier.geometry import Array, resample
from courier.planning.costmap import Costmap

SPACING_M = 0.15
LONGEST_SHORTCUT = 40  # points
ROUNDING_PASSES = 6


def smoothed(path: Array, costmap: Costmap) -> Array:
    raster = costmap.raster
    in_cells = (path - (raster.west, raster.south)) / raster.cell_m
    path = resample(path[_shortcuts(in_cells, costmap.costs)], SPACING_M)
    floor_m = np.minimum(costmap.clearance[raster.cells(path)], 1.0)[1:-1] - raster.cell_m / 4
    for _ in range(ROUNDING_PASSES):  # round the corners, where that takes no clearance away
        rounded = (path[:-2] + path[1:-1] + path[2:]) / 3
        keeps_clear = costmap.clearance[raster.cells(rounded)] >= floor_m
        path[1:-1][keeps_clear] = rounded[keeps_clear]
    return path


@njit(cache=True)
def _shortcuts(points: Array, costs: Array) -> Array:
    """The indices of the points to keep, when each stretch is replaced by a straight line that costs no more."""
    so_far = np.zeros(len(points))
    for i in range(1, len(points)):
        so_far[i] = so_far[i - 1] + min(_line_cost(points[i - 1], points[i], costs), 1e3)
    kept = [0]
    while kept[-1] < len(points) - 1:
        first = kept[-1]
        last = min(first + LONGEST_SHORTCUT, len(points) - 1)
        while last > first + 1 and _line_cost(points[first], points[last], costs) > so_far[last] - so_far[first] + 1e-6:
            last -= 1
        kept.append(last)
    return np.array(kept)


@njit(cache=True)
def _line_cost(a: Array, b: Array, costs: Array) -> float:
    distance = math.hypot(b[0] - a[0], b[1] - a[1])
    samples, total = 2 * int(distance + 1), 0.0
    for sample in range(samples):
        share = (sample + 0.5) / samples
        total += costs[int(a[1] + share * (b[1] - a[1])), int(a[0] + share * (b[0] - a[0]))]
    return total * distance / samples
