"""Drawing keyframes into an occupancy grid."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from courier.autonomy.localization.mapping.keyframe import OPEN_SHARE, Keyframe
from courier.core.geometry import Array, Pose
from courier.core.kernels import kernel
from courier.core.scan_matching.cloud import is_structure
from courier.world.formats.rosmap import FREE, OCCUPIED, UNKNOWN

FINEST_CELL_M = 0.05
SOLID_SHARE = 0.3  # of the keyframes that looked at a cell must have found it occupied; a passer-by falls short
RIDGE_SHARE = 0.4  # and this share of those that found its best neighbour so, which keeps a noisy wall thin
SMALL_LIVES, WALL_LIVES = 6, 60_000  # a small thing has gone once so many keyframes running have seen through it
SKIN_M, MAX_SKIM_M = 0.06, 1.0  # a beam clears nothing so close to the wall that it ends on, for at most so far
FAR_OPEN_EVERY = 4  # the far part of a beam that met nothing says little, so it counts in only one of so many keyframes
JOIN_M = 1.0  # neighbouring returns on one line are joined up to this far apart


class Canvas:
    """For each cell, how many keyframes had a beam end in it, and how many only had one pass through."""

    def __init__(self, bounds: Array, max_cells: int) -> None:
        """`bounds` holds the lower-left and upper-right corners. The cells double in size until they are few enough."""
        self.cell_m = FINEST_CELL_M
        while np.prod(np.ptp(bounds, axis=0) / self.cell_m + 8) > max_cells:
            self.cell_m *= 2
        self._corner = (np.floor(bounds[0] / self.cell_m) - 3) * self.cell_m
        shape = np.ceil((bounds[1] - self._corner) / self.cell_m).astype(int)[::-1] + 3
        self._hits, self._passes, self._lives, self._last = (np.zeros(shape, np.uint16) for _ in range(4))
        self._seen = np.zeros(shape, np.uint8)
        self._bounds, self.drawn = bounds, 0

    def holds(self, bounds: Array) -> bool:
        return bool((bounds[0] >= self._bounds[0]).all() and (bounds[1] <= self._bounds[1]).all())

    def draw(self, keyframe: Keyframe, pose: Pose) -> None:
        """Its `extent` must lie within the bounds."""
        self.drawn += 1
        returns = keyframe.returns.placed(pose)
        outline, ends, open_ends = (
            (points - self._corner) / self.cell_m
            for points in (pose.apply(keyframe.outline), returns.points, pose.apply(keyframe.open_ends))
        )
        cv2.fillPoly(self._seen, [outline.astype(np.int32)], 1)
        lidar, beams = outline[0], ends - outline[0]

        gaps = np.diff(returns.points, axis=0)
        off_m = np.maximum(*(np.abs((gaps * n).sum(axis=1)) for n in (returns.normals[1:], returns.normals[:-1])))
        parallel = (returns.normals[1:] * returns.normals[:-1]).sum(axis=1) > 0.98
        joined = np.flatnonzero(parallel & (off_m < SKIN_M / 2) & (np.hypot(*gaps.T) < JOIN_M))
        walls = ends[is_structure(returns.points)]
        self._count(self._hits, WALL_LIVES, walls, walls)
        self._count(self._hits, WALL_LIVES, ends[joined], ends[joined + 1])
        self._count(self._hits, SMALL_LIVES, ends, ends)

        lengths = np.hypot(*beams.T).clip(min=1e-6)
        slant = np.where(returns.normals.any(axis=1), np.abs((beams * returns.normals).sum(axis=1)) / lengths, 1.0)
        short = max(SKIN_M / self.cell_m, 1.0) / slant.clip(min=SKIN_M / MAX_SKIM_M)
        if self.drawn % FAR_OPEN_EVERY:
            open_ends = lidar + OPEN_SHARE * (open_ends - lidar)
        stops = np.vstack((lidar + beams * (1 - short / lengths).clip(min=0)[:, None], open_ends))
        self._count(self._passes, 0, np.tile(lidar, (len(stops), 1)), stops)

    def cells(self) -> tuple[Pose, Array]:
        """The lower-left corner and the cells of an OccupancyGrid, cut down to what has been seen."""
        enough = (self._hits >= min(2, self.drawn)) & (self._lives > 0)
        left, bottom, width, height = cv2.boundingRect(np.bitwise_or(self._seen, enough, dtype=np.uint8))
        left, bottom = max(0, left - 2), max(0, bottom - 2)
        window = np.s_[bottom : bottom + height + 4, left : left + width + 4]
        hits, passes = self._hits[window], self._passes[window]
        struck = np.unravel_index(np.flatnonzero(enough[window]), hits.shape)
        count, best = hits[struck], cv2.dilate(hits, np.ones((3, 3), np.uint8))[struck]
        solid = (count >= SOLID_SHARE * (count + passes[struck])) & (count >= RIDGE_SHARE * best)
        walls = struck[0][solid], struck[1][solid]
        # The outlines stop a little short of a slanting wall. Single beams cover the rest.
        seen, cells = self._seen[window], np.full(hits.shape, UNKNOWN, np.int8)
        cells[(seen > 0) | ((passes > 0) & (cv2.dilate(seen, np.ones((7, 7), np.uint8)) > 0))] = FREE
        cells[walls] = OCCUPIED
        return Pose.at(self._corner + self.cell_m * np.array((left, bottom))), cells

    def _count(self, counts: Array, lives: int, starts: Array, ends: Array) -> None:
        _count_once(counts, self._last, self.drawn, self._lives, lives, starts, ends)


def extent(keyframes: Sequence[Keyframe], poses: Array) -> Array:
    """The lower-left and upper-right corners of what these keyframes saw."""
    corners = []
    for keyframe, pose in zip(keyframes, poses.tolist(), strict=True):
        seen = Pose(*pose).apply(np.vstack((keyframe.outline, keyframe.returns.points)))
        corners += [seen.min(axis=0), seen.max(axis=0)]
    return np.array((np.min(corners, axis=0), np.max(corners, axis=0)))


@kernel
def _count_once(
    counts: Array, last: Array, keyframe: int, lives: Array, given: int, starts: Array, ends: Array
) -> None:
    """Count the cells along each segment, but none that this keyframe has already counted in any way.

    Each gets at least the `given` lives, or loses one if none are given.
    """
    for i in range(len(starts)):
        x, y = starts[i, 0], starts[i, 1]
        dx, dy = ends[i, 0] - x, ends[i, 1] - y
        steps = max(1, math.ceil(max(abs(dx), abs(dy))))
        dx, dy = dx / steps, dy / steps
        for step in range(steps + 1):
            column, row = int(x + step * dx), int(y + step * dy)
            if not (0 <= column < counts.shape[1] and 0 <= row < counts.shape[0]):
                break
            if last[row, column] != keyframe:
                last[row, column] = keyframe
                counts[row, column] += 1
                lives[row, column] = max(given, int(lives[row, column]) - (given == 0))
