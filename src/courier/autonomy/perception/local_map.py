"""The local map: which ground round the robot is occupied, which is free, and which is unseen."""

import math
from functools import cache

import numpy as np

from courier.autonomy.perception.scan_history import nearest_m
from courier.autonomy.perception.tracker import NOBODY
from courier.core.geometry import Array, Pose, norms
from courier.core.kernels import kernel
from courier.core.messages import LocalMap, People
from courier.core.raster import Raster
from courier.core.settings import PerceptionSettings
from courier.core.visibility import SAME_SPOT_M, View

CLEARING_MARGIN_M = 0.08  # a beam must pass this far beyond a cell to clear it: more than the lidar's noise
GLIMPSE_S = 1.0
CLOSE_UP_M = 2.5  # inside this a surface is hit so often that only its latest returns need be kept
SIDE_M, COARSE_M = 9.6, 0.2  # of the cells that say what is free
STILL_FREE_S = 0.45  # in less time than this, nobody gets far into a shadow
_FREE, _OCCUPIED, _UNSEEN = LocalMap.FREE, LocalMap.OCCUPIED, LocalMap.UNSEEN


class LocalMapper:
    """Each occupied cell keeps the exact return that last hit it, so a doorway keeps its width."""

    def __init__(self, settings: PerceptionSettings) -> None:
        self._settings = settings
        self._marks = np.empty((0, 4))  # for each cell: x, y, when it was hit, and its owner
        self._last_returns = np.empty((0, 2))
        self._free_at = np.full((2 * round(SIDE_M / COARSE_M),) * 2, -np.inf)  # it wraps round, so it need not roll

    @property
    def points(self) -> Array:
        return self._marks[:, :2]

    def update(self, view: View, pose: Pose, owners: Array, people: People) -> None:
        """Clear what the scan sees past, and mark its returns.

        `owners` gives each return's track, or NOBODY. While one of `people` walks, the cells that they marked go, those
        from before they were known to be a person too. Someone who stands is an obstacle to plan round.
        """
        settings, local = self._settings, pose.inverse().apply(self.points)
        limits = settings.reach_m, settings.memory_s, settings.person_radius_m
        kept = _kept(self._marks, local, view.free_beyond(local), people.positions.copy(), view.stamp, *limits)
        near, returns = norms(view.points) < settings.reach_m, pose.apply(view.points)
        # Dust and the sun give lone returns that no second scan repeats.
        is_lone, is_veil = view.oddities
        near &= ~is_veil
        lone = np.flatnonzero(near & is_lone)
        near[lone], self._last_returns = nearest_m(returns[lone], self._last_returns) < SAME_SPOT_M, returns
        hits = np.empty((len(near), 4))
        hits[:, :2], hits[:, 2], hits[:, 3] = returns, view.stamp, owners
        walkers = people.ids[people.are_moving]
        marks, wanted = np.concatenate((hits, self._marks)), np.concatenate((near, kept))
        self._marks = marks.take(_first_in_each_cell(marks, wanted, walkers, settings.cell_m), axis=0)

    def cells(self, view: View, pose: Pose, occupied: Array) -> LocalMap:
        """After a scan from `pose`, which like the `occupied` points is in the odom frame."""
        raster = Raster.round(pose.xy, SIDE_M, COARSE_M)
        corner, centres = np.array((raster.west, raster.south)), _centres(raster.size)
        free_m = view.free_beyond(pose.inverse().apply(corner + centres), spread_rad=2 * abs(view.bearing_step))
        cells = _cells(self._free_at, corner, free_m.reshape(raster.size, raster.size), occupied, view.stamp)
        return LocalMap(view.stamp, Pose(raster.west, raster.south), COARSE_M, cells)


@cache
def _centres(size: int) -> Array:
    return (np.indices((size, size))[::-1].reshape(2, -1).T + 0.5) * COARSE_M


@kernel
def _cells(free_at: Array, corner: Array, free_m: Array, occupied: Array, now: float) -> Array:
    size, west, south = len(free_m), round(corner[0] / COARSE_M), round(corner[1] / COARSE_M)
    cells = np.empty((size, size), np.int8)
    for row in range(size):
        for column in range(size):
            place = (south + row) % len(free_at), (west + column) % len(free_at)
            free_at[place] = now if free_m[row, column] > 0 else free_at[place]
            cells[row, column] = _FREE if now - free_at[place] < STILL_FREE_S else _UNSEEN
    for x, y in occupied:
        row, column = math.floor(y / COARSE_M) - south, math.floor(x / COARSE_M) - west
        if 0 <= row < size and 0 <= column < size:
            cells[row, column] = _OCCUPIED
    return cells


@kernel
def _kept(
    marks: Array,
    local: Array,
    free_beyond: Array,
    people: Array,
    now: float,
    reach_m: float,
    memory_s: float,
    person_radius_m: float,
) -> Array:
    """Which marks still stand. `local` has them in the base frame, and `free_beyond` says how far it is free behind."""
    kept = np.empty(len(marks), np.bool_)
    for i, mark in enumerate(marks):
        range_m, hit_at = math.sqrt(local[i, 0] ** 2 + local[i, 1] ** 2), mark[2]
        seen_past = free_beyond[i] > (-0.02 if range_m < CLOSE_UP_M else CLEARING_MARGIN_M)
        kept[i] = not seen_past and range_m < reach_m and hit_at > now - memory_s
        # What was marked where a person now stands was most likely them, glimpsed before they could be tracked.
        if hit_at > now - GLIMPSE_S and mark[3] == NOBODY:
            for person in people:
                if (mark[0] - person[0]) ** 2 + (mark[1] - person[1]) ** 2 < (2 * person_radius_m) ** 2:
                    kept[i] = False
    return kept


@kernel
def _first_in_each_cell(marks: Array, wanted: Array, walkers: Array, cell_m: float) -> Array:
    """The index of each cell's first wanted mark, unless one of `walkers` owns it."""
    chosen, count, taken = np.empty(len(marks), np.int64), 0, set()
    for i, mark in enumerate(marks):
        cell = math.floor(mark[0] / cell_m), math.floor(mark[1] / cell_m)
        if wanted[i] and cell not in taken:
            taken.add(cell)
            if mark[3] not in walkers:
                chosen[count], count = i, count + 1
    return chosen[:count]
