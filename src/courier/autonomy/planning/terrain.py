"""What it costs to drive along a straight line."""

import math
from typing import NamedTuple

import numpy as np

from courier.core.geometry import Array
from courier.core.kernels import kernel
from courier.world.shapes import Bounds


class Terrain(NamedTuple):
    """A grid of costs per metre, stretched over the bounds that the robot's centre must stay in."""

    costs: Array
    bounds: Bounds
    cheapest: float

    @classmethod
    def of(cls, costs: Array, bounds: Bounds) -> "Terrain":
        west, south, east, north = map(float, bounds)
        return cls(np.ascontiguousarray(costs, np.float32), (west, south, east, north), float(costs.min()))

    @classmethod
    def even(cls, bounds: Bounds) -> "Terrain":
        """Ground on which a path's cost is its length."""
        return cls.of(np.ones((1, 1)), bounds)


@kernel
def line_cost(terrain: Terrain, x0: float, y0: float, x1: float, y1: float) -> float:
    """Infinite if an end is out of bounds."""
    west, south, east, north = terrain.bounds
    if not (west <= min(x0, x1) and max(x0, x1) < east and south <= min(y0, y1) and max(y0, y1) < north):
        return np.inf
    per_x, per_y = terrain.costs.shape[1] / (east - west), terrain.costs.shape[0] / (north - south)
    mean, _ = along(terrain.costs, (x0 - west) * per_x, (y0 - south) * per_y, (x1 - west) * per_x, (y1 - south) * per_y)
    return mean * math.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2)


@kernel
def along(grid: Array, x0: float, y0: float, x1: float, y1: float) -> tuple[float, float]:
    """The exact mean and least value of a grid on a line, whose ends are given in cells."""
    across, up = x1 - x0, y1 - y0
    # Shares of the line: between two of the grid's lines, and up to the next one.
    per_column, per_row = 1 / max(abs(across), 1e-12), 1 / max(abs(up), 1e-12)
    next_column = (x0 % 1 if across < 0 else 1 - x0 % 1) * per_column
    next_row = (y0 % 1 if up < 0 else 1 - y0 % 1) * per_row
    column, row, done, mean, least = int(x0), int(y0), 0.0, 0.0, np.inf
    while done < 1:
        until = min(next_column, next_row, 1.0)
        if until - done > 1e-9:  # a cell that is touched at one point is not entered
            value = grid[min(max(row, 0), grid.shape[0] - 1), min(max(column, 0), grid.shape[1] - 1)]
            mean, least = mean + value * (until - done), min(least, value)
        if next_column < next_row:
            column, next_column = column + (-1 if across < 0 else 1), next_column + per_column
        else:
            row, next_row = row + (-1 if up < 0 else 1), next_row + per_row
        done = until
    return mean, least
