"""Correlative search: how well a scan lies on the map at every pose of a grid (Olson, 2009)."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from courier.geometry import Array, Pose, norms, wrap
from courier.localization.outlines import FULL_MARKS, Tile

MAX_SPOTS = 255 // FULL_MARKS  # so that their marks add up in a byte
CELLS_M = (0.2, 0.4, 0.8)
CELLS_PER_RADIUS = 16


class Correlation(NamedTuple):
    """`marks[k, j, i]` is what `spots` returns earn from the pose (`xs[i]`, `ys[j]`, `yaws[k]`)."""

    marks: Array
    xs: Array
    ys: Array
    yaws: Array
    spots: int

    def pose(self, flat_index: int) -> Pose:
        k, j, i = np.unravel_index(flat_index, self.marks.shape)
        return Pose(float(self.xs[i]), float(self.ys[j]), wrap(float(self.yaws[k])))

    def poses(self, flat_indices: Array) -> Array:
        k, j, i = np.unravel_index(flat_indices, self.marks.shape)
        return np.column_stack((self.xs[i], self.ys[j], self.yaws[k]))


def radius_m(spots: Array) -> float:
    """The distance within which most of the scan lies."""
    return max(1.0, float(np.sort(norms(spots))[len(spots) * 4 // 5]))


def cell_for(spots: Array) -> float:
    """The cell in which to search widely: a room needs a finer one than a square does."""
    wanted_m = radius_m(spots) / CELLS_PER_RADIUS
    return max((cell for cell in CELLS_M if cell <= wanted_m), default=CELLS_M[0])


def correlate(tile: Tile, spots: Array, centre: Pose, reach: Array, cell_m: float) -> Correlation:
    """Try every pose within `reach` (x, y, yaw) of `centre`."""
    raster, marks = tile.marks(cell_m)
    if len(spots) > MAX_SPOTS:
        spots = spots[np.arange(MAX_SPOTS) * len(spots) // MAX_SPOTS]
    steps = np.array((cell_m, cell_m, min(0.1, cell_m / radius_m(spots))))
    counts = np.rint(np.minimum(reach, (np.inf, np.inf, math.pi)) / steps).astype(int)
    xs, ys, yaws = (at + step * np.arange(-n, n + 1) for at, step, n in zip(centre, steps, counts, strict=True))
    # Moving the robot by a cell moves every return by a cell. So for one heading, each return adds one window.
    windows = sliding_window_view(marks, (len(ys), len(xs)))
    placed = complex(xs[0], ys[0]) + np.exp(1j * yaws)[:, None] * (spots[:, 0] + 1j * spots[:, 1])
    rows, columns = raster.cells(placed.view(float).reshape(len(yaws), -1, 2))
    rows, columns = rows.clip(max=windows.shape[0] - 1), columns.clip(max=windows.shape[1] - 1)
    earned = [np.add.reduce(windows[cells], dtype=np.uint8) for cells in zip(rows, columns, strict=True)]
    return Correlation(np.array(earned), xs, ys, yaws, len(spots))
