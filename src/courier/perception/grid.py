"""The rolling obstacle grid."""

import numpy as np

from courier.geometry import Array, Pose, norms
from courier.lidar import View
from courier.messages import People
from courier.perception.tracker import WALKING_MPS
from courier.settings import PerceptionSettings

NOBODY = -1
CLEARING_MARGIN_M = 0.08  # a beam must pass this far beyond a cell to clear it: more than the lidar's noise
GLIMPSE_S = 1.0
CLOSE_UP_M = 2.5  # inside this a surface is hit so often that only its latest returns need be kept


class ObstacleGrid:
    """Only the occupied cells are stored, each with the exact return that last hit it, so a doorway keeps its width."""

    def __init__(self, settings: PerceptionSettings) -> None:
        self._settings = settings
        self.points = np.empty((0, 2))
        self._hit_at = np.empty(0)
        self._owners = np.empty(0, int)

    def update(self, view: View, pose: Pose, owners: Array, people: People) -> None:
        """Clear what the scan sees past, and mark its returns.

        `owners` gives each return's track, or NOBODY. While one of `people` walks, the cells that they marked go, those
        from before they were known to be a person too. Someone who stands is an obstacle to plan round.
        """
        settings = self._settings
        local = pose.inverse().apply(self.points)
        ranges = norms(local)
        seen_past = view.free_beyond(local) > np.where(ranges < CLOSE_UP_M, -0.02, CLEARING_MARGIN_M)
        kept = ~seen_past & (ranges < settings.reach_m) & (self._hit_at > view.stamp - settings.memory_s)
        # What was marked where a person now stands was most likely them, glimpsed before they could be tracked.
        glimpsed = np.flatnonzero(kept & (self._hit_at > view.stamp - GLIMPSE_S) & (self._owners == NOBODY))
        kept[glimpsed] = ~(norms(self.points[glimpsed, None] - people.positions) < 2 * settings.person_radius_m).any(
            axis=1
        )
        near = norms(view.points) < settings.reach_m

        points = np.concatenate((pose.apply(view.points[near]), self.points[kept]))
        hit_at = np.concatenate((np.full(near.sum(), view.stamp), self._hit_at[kept]))
        owners = np.concatenate((owners[near], self._owners[kept]))
        cells = np.floor(points / settings.cell_m).astype(np.int64) @ (1 << 32, 1)
        newest = np.unique(cells, return_index=True)[1]
        newest = newest[~np.isin(owners[newest], people.ids[norms(people.velocities) > WALKING_MPS])]
        self.points, self._hit_at, self._owners = points[newest], hit_at[newest], owners[newest]
