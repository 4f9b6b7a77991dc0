"""The controller's view of the ground round the robot, as grids that a rollout can look things up in."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from courier.geometry import Array
from courier.raster import Raster

CELL_M = 0.05
OFF_PATH_SLOWNESS = 0.5  # added for each metre from the path, up to MAX_OFF_PATH_M
MAX_OFF_PATH_M = 2.0
TIGHT_SLOWNESS, TIGHT_M = 1.0, 0.25
BLOCKED_SLOWNESS = 30.0  # finite, so that the field points somewhere from everywhere
NOWHERE = 1e3


class Fields(NamedTuple):
    """Coordinates are from the grids' lower-left corner, so that they stay exact in float32."""

    nearest: Array  # [row, column] at CELL_M: x and y of the nearest obstacle
    to_go: Array  # [row, column] at twice that: the cost from here to the end of the path, and its slope in x and y
    corner: Array


def build_fields(centre: Array, side_m: float, obstacles: Array, path: Array, half_width_m: float) -> Fields:
    fine = Raster.round(centre, side_m, CELL_M)
    coarse, corner = fine.coarser(), np.array((fine.west, fine.south))
    nearest, clearance = _nearest_obstacles(fine, obstacles)

    inside = coarse.covers(path, border_m=0.3)
    path = path if inside.all() else path[: max(1, inside.argmin())]
    off_path = np.ones((coarse.size, coarse.size), np.uint8)
    coarse.stroke(off_path, np.vstack((path, path[-1])), 0.0, 0)
    room = clearance.reshape(coarse.size, 2, coarse.size, 2)
    room = np.maximum(np.maximum(room[:, 0, :, 0], room[:, 0, :, 1]), np.maximum(room[:, 1, :, 0], room[:, 1, :, 1]))
    slowness = 1 + OFF_PATH_SLOWNESS * np.minimum(coarse.distances(off_path), MAX_OFF_PATH_M)
    slowness += TIGHT_SLOWNESS * (1 - (room - half_width_m) / TIGHT_M).clip(0, 1)
    slowness[room < half_width_m] = BLOCKED_SLOWNESS
    end = (path[-1] - corner).clip(0, side_m - 4 * CELL_M) / coarse.cell_m
    return Fields(nearest, _with_slopes(_travel_costs(slowness * coarse.cell_m, *end), coarse.cell_m), corner)


def with_obstacles(fields: Fields, obstacles: Array) -> Fields:
    """The same fields with a newer view of the obstacles. The cost-to-go, which is dearer, waits for the next path."""
    return fields._replace(
        nearest=_nearest_obstacles(Raster(fields.corner[0], fields.corner[1], CELL_M, len(fields.nearest)), obstacles)[
            0
        ]
    )


def _nearest_obstacles(raster: Raster, obstacles: Array) -> tuple[Array, Array]:
    """For each cell, the nearest obstacle and the distance to it."""
    shape, corner, points = (raster.size, raster.size), (raster.west, raster.south), obstacles[raster.covers(obstacles)]
    if len(points) == 0:
        return np.full((*shape, 2), NOWHERE, np.float32), np.full(shape, NOWHERE, np.float32)
    occupied, first = np.unique(np.ravel_multi_index(raster.cells(points), shape), return_index=True)
    free = np.ones(shape, np.uint8)
    free.flat[occupied] = 0
    # OpenCV numbers the occupied cells from 1 in row order, which is the order of `occupied`.
    cells, labels = cv2.distanceTransformWithLabels(free, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    return (points[first] - corner).astype(np.float32).take(labels.astype(np.intp) - 1, axis=0), cells * np.float32(
        raster.cell_m
    )


@njit(cache=True, fastmath=True)
def _travel_costs(crossing: Array, end_x: float, end_y: float) -> Array:
    """The least cost from each cell to a point, by fast sweeping (Zhao, 2005). Unlike a grid search it has no grain."""
    size = len(crossing)
    costs = np.full((size + 2, size + 2), 1e6, np.float32)  # with a border
    for row in range(max(0, int(end_y) - 2), min(size, int(end_y) + 3)):
        for column in range(max(0, int(end_x) - 2), min(size, int(end_x) + 3)):
            costs[row + 1, column + 1] = crossing[int(end_y), int(end_x)] * math.hypot(
                column + 0.5 - end_x, row + 0.5 - end_y
            )
    for sweep in range(8):
        for i in range(size):
            row = i + 1 if sweep & 2 else size - i
            for j in range(size):
                column = j + 1 if (sweep + 1) & 2 else size - j
                a = min(costs[row - 1, column], costs[row + 1, column])
                b = min(costs[row, column - 1], costs[row, column + 1])
                step = crossing[row - 1, column - 1]
                if min(a, b) + 0.7 * step < costs[row, column]:
                    through = (
                        min(a, b) + step if abs(a - b) >= step else (a + b + math.sqrt(2 * step**2 - (a - b) ** 2)) / 2
                    )
                    costs[row, column] = min(costs[row, column], through)
    return costs[1:-1, 1:-1]


@njit(cache=True, fastmath=True)
def _with_slopes(costs: Array, cell_m: float) -> Array:
    """Each cell's cost with its slope toward the lower neighbours, which a wall alongside cannot distort."""
    size = len(costs)
    field = np.zeros((size, size, 4), np.float32)  # the fourth is padding
    for row in range(size):
        for column in range(size):
            here = costs[row, column]
            west, east = costs[row, max(column - 1, 0)], costs[row, min(column + 1, size - 1)]
            south, north = costs[max(row - 1, 0), column], costs[min(row + 1, size - 1), column]
            field[row, column, 0] = here
            field[row, column, 1] = (max(here - west, 0) if west < east else min(east - here, 0)) / cell_m
            field[row, column, 2] = (max(here - south, 0) if south < north else min(north - here, 0)) / cell_m
    return field
