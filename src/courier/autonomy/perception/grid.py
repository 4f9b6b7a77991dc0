"""The rolling obstacle grid."""

import math

import numpy as np

from courier.autonomy.perception.tracker import WALKING_MPS
from courier.core.geometry import Array, Pose, norms
from courier.core.kernels import kernel
from courier.core.messages import People
from courier.core.settings import PerceptionSettings
from courier.core.visibility import View

NOBODY = -1
CLEARING_MARGIN_M = 0.08  # a beam must pass this far beyond a cell to clear it: more than the lidar's noise
GLIMPSE_S = 1.0
CLOSE_UP_M = 2.5  # inside this a surface is hit so often that only its latest returns need be kept


class ObstacleGrid:
    """Only the occupied cells are stored, each with the exact return that last hit it, so a doorway keeps its width."""

    def __init__(self, settings: PerceptionSettings) -> None:
        self._settings = settings
        self._marks = np.empty((0, 4))  # for each cell: x, y, when it was hit, and its owner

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
        near = norms(view.points) < settings.reach_m
        hits = np.empty((len(near), 4))
        hits[:, :2], hits[:, 2], hits[:, 3] = pose.apply(view.points), view.stamp, owners
        walkers = people.ids[norms(people.velocities) > WALKING_MPS]
        marks, wanted = np.concatenate((hits, self._marks)), np.concatenate((near, kept))
        self._marks = marks.take(_first_in_each_cell(marks, wanted, walkers, settings.cell_m), axis=0)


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
