"""Turning a staircase of cells into a line that a robot can follow, and that costs no more and passes no closer."""

import math

import numpy as np
import shapely

from courier.autonomy.planning.costmap import Costmap
from courier.autonomy.planning.terrain import along
from courier.core.geometry import Array
from courier.core.kernels import kernel

SPACING_M = 0.15
AMPLE_M = 1.0  # clearance beyond this may be given up
LONGEST_SHORTCUT = 40  # points
ROUNDING_PASSES = 6


def smoothed(path: Array, costmap: Costmap) -> Array:
    cell_m, corner = costmap.raster.cell_m, costmap.raster.bounds[:2]
    grids = costmap.costs, np.minimum(costmap.clearance, AMPLE_M)
    in_cells = (path - corner) / cell_m
    in_cells = subdivided(in_cells[_shortcuts(in_cells, *grids)], SPACING_M / cell_m)
    _round_corners(in_cells, *grids)
    return in_cells * cell_m + corner


def subdivided(line: Array, spacing: float = SPACING_M) -> Array:
    """The same line, corners and all, with points at most `spacing` apart."""
    if (line == line[0]).all():
        return line[[0, -1]]
    return shapely.get_coordinates(shapely.segmentize(shapely.linestrings(line), spacing))


@kernel
def _cost_and_clearance(a: Array, b: Array, costs: Array, clearance: Array) -> tuple[float, float]:
    """The cost of a straight line, and its least clearance."""
    mean_cost, _ = along(costs, a[0], a[1], b[0], b[1])
    _, least = along(clearance, a[0], a[1], b[0], b[1])
    return mean_cost * math.hypot(b[0] - a[0], b[1] - a[1]), least


@kernel
def _shortcuts(points: Array, costs: Array, clearance: Array) -> Array:
    """The indices of the points to keep, when each stretch is replaced by a straight line that is no worse."""
    steps = np.empty((len(points) - 1, 2))
    for i in range(len(steps)):
        steps[i] = _cost_and_clearance(points[i], points[i + 1], costs, clearance)
    kept = [0]
    while kept[-1] < len(points) - 1:
        first = kept[-1]
        last = min(first + LONGEST_SHORTCUT, len(points) - 1)
        while last > first + 1:
            cost, least = _cost_and_clearance(points[first], points[last], costs, clearance)
            if cost < steps[first:last, 0].sum() + 1e-6 and least >= steps[first:last, 1].min():
                break
            last -= 1
        kept.append(last)
    return np.array(kept)


@kernel
def _round_corners(points: Array, costs: Array, clearance: Array) -> None:
    for _ in range(ROUNDING_PASSES):
        for i in range(1, len(points) - 1):
            before, after = points[i - 1], points[i + 1]
            rounded = (before + points[i] + after) / 3
            old_in, old_out = (
                _cost_and_clearance(before, points[i], costs, clearance),
                _cost_and_clearance(points[i], after, costs, clearance),
            )
            new_in, new_out = (
                _cost_and_clearance(before, rounded, costs, clearance),
                _cost_and_clearance(rounded, after, costs, clearance),
            )
            no_dearer = new_in[0] + new_out[0] <= old_in[0] + old_out[0]
            if no_dearer and min(new_in[1], new_out[1]) >= min(old_in[1], old_out[1]):
                points[i] = rounded
