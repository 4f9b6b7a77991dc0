"""How high each point of a 3D scan is above the ground, and which points are ground.

The ground is the highest surface that lies under the lowest points and is nowhere too steep.
"""

import math

import numpy as np

from courier.core.geometry import Array
from courier.core.kernels import kernel

CELL_M, REACH_M = 0.5, 100.0
FINE = 3  # cells to the side of one, for finding what stands upright
STEEPEST = 0.2
ROUGH_M = 0.18  # a cell's lowest point is ground if it is this near the surface
GHOST_M = 0.5  # a point this far under the cells round it is a reflection
NEIGHBOURS, LEAST_COMPANY, COMPANY_SHARE = 4, 5, 0.2  # cells to each side, and how many of them must be as low
THICK_M, FOOT_M = 0.22, 0.07  # of the ground: in the open, and under something upright
UPRIGHT_M = (0.35, 1.2)


@kernel
def segment(points: Array) -> tuple[Array, Array]:
    """Each point's height above the ground, and whether it is ground. They are about the sensor, with z up."""
    reach_m = min(max(np.abs(points[:, 0]).max(), np.abs(points[:, 1]).max()), REACH_M) if len(points) else 0.0
    half = int(reach_m / CELL_M) + 1 + NEIGHBOURS
    columns = np.minimum(np.maximum(points[:, 0] / CELL_M + half, 1), 2 * half - 1.001)
    rows = np.minimum(np.maximum(points[:, 1] / CELL_M + half, 1), 2 * half - 1.001)
    lowest = np.full((2 * half, 2 * half), np.inf, np.float32)
    for i in range(len(points)):
        cell = int(rows[i]), int(columns[i])
        lowest[cell] = min(lowest[cell], points[i, 2])
    surface = _under(_without_ghosts(lowest))
    surface = np.where(np.abs(lowest - surface) < ROUGH_M, lowest, surface)

    heights, is_upright = np.empty(len(points), np.float32), np.zeros((2 * half * FINE, 2 * half * FINE), np.bool_)
    for i in range(len(points)):
        heights[i] = points[i, 2] - surface[int(rows[i]), int(columns[i])]
        if UPRIGHT_M[0] < heights[i] < UPRIGHT_M[1]:
            is_upright[int(rows[i] * FINE), int(columns[i] * FINE)] = True
    is_ground = np.empty(len(points), np.bool_)
    for i in range(len(points)):
        is_ground[i] = heights[i] < (FOOT_M if is_upright[int(rows[i] * FINE), int(columns[i] * FINE)] else THICK_M)
    return heights, is_ground


@kernel
def _without_ghosts(lowest: Array) -> Array:
    """Wet ground and cars' paint mirror things to below the ground, where they would drag the surface down.

    So a cell counts only if enough of those round it are about as low.
    """
    kept, span = np.full_like(lowest, np.inf), NEIGHBOURS
    for row in range(span, len(lowest) - span):
        for column in range(span, len(lowest) - span):
            own, seen, level = lowest[row, column], 0, 0
            if own < np.inf:
                for i in range(row - span, row + span + 1):
                    for k in range(column - span, column + span + 1):
                        seen += int(lowest[i, k] < np.inf)
                        level += int(lowest[i, k] < own + GHOST_M)
                if level >= max(LEAST_COMPANY, COMPANY_SHARE * seen):
                    kept[row, column] = own
    return kept


@kernel
def _under(lowest: Array) -> Array:
    """The highest surface under all cells that is no steeper than `STEEPEST`, by a sweep each way."""
    surface, size = lowest.copy(), len(lowest)
    side, corner = np.float32(STEEPEST * CELL_M), np.float32(STEEPEST * CELL_M * math.sqrt(2))
    for way in (1, -1):
        for row in np.arange(1, size - 1)[::way]:
            before, line = surface[row - way], surface[row]
            for k in range(1, size - 1):
                column = k if way > 0 else size - 1 - k
                diagonal = min(before[column - 1], before[column + 1]) + corner
                line[column] = min(line[column], diagonal, min(before[column], line[column - way]) + side)
    return surface
