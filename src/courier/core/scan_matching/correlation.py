"""Correlative scan matching: how well a scan lies on a map at every pose of a lattice (Olson, 2009)."""

import math
from typing import NamedTuple

import numpy as np

from courier.core.geometry import Array, Pose, norms, wrap
from courier.core.kernels import kernel, vector_kernel

FULL_MARK = 100
MAX_STEP_RAD = 0.1
MOST_PEAK_POSES = 5000


class Scores(NamedTuple):
    """How well so many `points` fit at each pose of a lattice, from 0 to 1, indexed [yaw, y, x]."""

    fit: Array
    yaws: Array
    ys: Array
    xs: Array
    points: int

    def poses(self, flat_indices: Array) -> Array:
        yaw, y, x = np.unravel_index(flat_indices, self.fit.shape)
        return np.column_stack((self.xs[x], self.ys[y], (self.yaws[yaw] + math.pi) % math.tau - math.pi))

    def best(self, values: Array) -> Pose:
        """The pose at which `values`, shaped like `fit`, is highest."""
        yaw, y, x = np.unravel_index(values.argmax(), values.shape)
        return Pose(float(self.xs[x]), float(self.ys[y]), wrap(float(self.yaws[yaw])))

    def squared_distances(self, pose: Pose, units: Array | tuple[float, float, float]) -> Array:
        """Of every pose of the lattice from `pose`, in these units of x, y and yaw."""
        turns = (self.yaws - pose.yaw + math.pi) % math.tau - math.pi
        offsets = self.xs - pose.x, self.ys - pose.y, turns
        x, y, yaw = (np.square(off / unit, dtype=np.float32) for off, unit in zip(offsets, units, strict=True))
        return x + y[:, None] + yaw[:, None, None]

    def peaks(self, count: int, least_fit: float, apart_m: float, apart_rad: float) -> list[Pose]:
        """The best poses that fit at least so well, and are well apart from each other."""
        cells = np.flatnonzero(self.fit >= least_fit)
        poses = self.poses(cells[np.argsort(self.fit.flat[cells], kind="stable")[::-1][:MOST_PEAK_POSES]])
        peaks: list[Pose] = []
        while len(poses) and len(peaks) < count:
            peaks.append(Pose(*poses[0].tolist()))
            offsets = poses - poses[0]
            poses = poses[(norms(offsets) > apart_m) | (np.cos(offsets[:, 2]) < math.cos(apart_rad))]
        return peaks


class LikelihoodField:
    """What a point earns in each cell: `FULL_MARK` on a surface, less beside it, and `unseen` far from any."""

    def __init__(self, around: Array, cell_m: float, unseen: int = 0) -> None:
        """It covers the points `around`, with room for their blur."""
        self._corner, self._cell_m, self._unseen = around.min(axis=0) - max(1.0, 3 * cell_m), cell_m, unseen
        extent_m = np.ptp(around, axis=0) + 2 * max(1.0, 3 * cell_m)
        self.marks = np.full((extent_m[::-1] / cell_m).astype(int) + 1, unseen, np.uint8)

    def add(self, surfaces: Array, blur_cells: float = 1.0) -> None:
        _mark_surfaces(self.marks, (surfaces - self._corner) / self._cell_m, blur_cells)

    def cells(self, points: Array) -> Array:
        """The column and the row of each point."""
        return np.floor((points - self._corner) / self._cell_m).astype(np.int64)

    def search(self, points: Array, centre: Pose, reach: Array, most: int, weights: Array | None = None) -> Scores:
        """Score every pose within `reach` (x, y, yaw) of `centre`, by `most` of the points. Weights are whole."""
        some = np.arange(count := min(most, len(points))) * len(points) // count
        points, weights = points[some], np.ones(count, np.int32) if weights is None else weights[some].astype(np.int32)
        steps = np.array((self._cell_m, self._cell_m, min(MAX_STEP_RAD, self._cell_m / radius_m(points))))
        counts = np.rint(np.minimum(reach, (np.inf, np.inf, math.pi)) / steps).astype(int).tolist()
        xs, ys, yaws = (at + step * np.arange(-n, n + 1) for at, step, n in zip(centre, steps, counts, strict=True))
        placed = np.exp(1j * yaws)[:, None, None] * points.view(complex) + complex(xs[0], ys[0])
        fit = _correlate(self.marks, self._unseen, self.cells(placed.view(float)), weights, len(xs), len(ys))
        return Scores(fit, yaws, ys, xs, count)


def radius_m(points: Array) -> float:
    """The distance within which most of a scan lies."""
    return max(1.0, float(np.sort(norms(points))[len(points) * 4 // 5]))


@kernel
def _mark_surfaces(marks: Array, points: Array, blur: float) -> None:
    """Raise the marks in a bell round each point, which is given in cells."""
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1]
        for row in range(int(y) - 2, int(y) + 3):
            for column in range(int(x) - 2, int(x) + 3):
                mark = FULL_MARK * math.exp(-((column + 0.5 - x) ** 2 + (row + 0.5 - y) ** 2) / (2 * blur**2))
                marks[row, column] = max(marks[row, column], int(mark))


@vector_kernel
def _correlate(marks: Array, unseen: int, cells: Array, weights: Array, width: int, height: int) -> Array:
    """The weighted mean of the marks under `cells` [yaw, point], for every shift. Beyond the grid they are `unseen`.

    Moving the robot by a cell moves every point by a cell. So for one heading, each point adds one window.
    """
    fit, scale = np.empty((len(cells), height, width), np.float32), np.float32(1 / (FULL_MARK * weights.sum()))
    totals = np.empty((height, width), np.int32)
    for yaw in range(len(cells)):
        totals[:] = unseen * weights.sum()
        for point in range(len(weights)):
            left, bottom, weight = cells[yaw, point, 0], cells[yaw, point, 1], weights[point]
            first, last = max(0, -left), min(width, marks.shape[1] - left)
            for row in range(max(0, -bottom), min(height, marks.shape[0] - bottom)):
                for column in range(first, last):  # unsigned, or each index would be checked for counting from the end
                    mark = marks[np.uint64(bottom + row), np.uint64(left + column)]
                    totals[np.uint64(row), np.uint64(column)] += np.int32(weight * np.int32(mark - unseen))
        for row in range(height):
            for column in range(width):
                fit[yaw, row, column] = np.float32(totals[row, column]) * scale
    return fit
