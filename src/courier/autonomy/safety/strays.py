"""Dust and the sun give lone returns that no other scan repeats. A thin pole is there each time."""

from collections import deque

import numpy as np

from courier.core.geometry import Array, Pose, norms
from courier.core.visibility import SAME_SPOT_M, View

REMEMBERED = 3  # scans, since a thin thing may slip between the beams
CLOSE_UP_M, WATCHED_M = 0.3, 3.0  # beyond the turning circle. Close up, nothing is given the benefit of the doubt


class Strays:
    """For one lidar."""

    def __init__(self, turning_radius_m: float) -> None:
        self._radius_m, self._earlier = turning_radius_m, deque[Array](maxlen=REMEMBERED)  # in the odom frame

    def remove(self, view: View, pose: Pose) -> None:
        """Take the strays out of its points. It must be shown every scan."""
        points, off_m = pose.apply(view.points), norms(view.points) - self._radius_m
        lone = np.flatnonzero(view.oddities[0] & (off_m > CLOSE_UP_M) & (off_m < WATCHED_M))
        if self._earlier and len(lone):
            is_stray = (norms(points[lone, None] - np.concatenate(self._earlier)) > SAME_SPOT_M).all(axis=1)
            view.points = np.delete(view.points, lone[is_stray], axis=0)
        self._earlier.append(points)
