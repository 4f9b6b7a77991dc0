"""Telling which of the things that a scan shows have moved, and following them."""

from collections import deque
from typing import NamedTuple

import numpy as np

from courier.autonomy.perception.grid import NOBODY
from courier.autonomy.perception.tracker import Tracker
from courier.core.geometry import Array, Pose, norms
from courier.core.visibility import View

LOOK_BACK_S = (0.2, 0.5)  # long enough for a brisk and a slow walker to leave the spot where they stood
MOVED_M = 0.15


class _Sweep(NamedTuple):
    view: View
    pose: Pose
    points: Array  # in the steady frame
    labels: Array  # which detection each belongs to
    centres: Array


class MotionDetector:
    def __init__(self, tracker: Tracker) -> None:
        self.tracker = tracker
        self._past: deque[_Sweep] = deque(maxlen=30)

    def update(self, view: View, pose: Pose, centres: Array, labels: Array) -> Array:
        """Take the detections in a scan from `pose`, and give each return's track, or NOBODY."""
        sweep = _Sweep(view, pose, pose.apply(view.points), labels, pose.apply(centres))
        ids = self.tracker.update(view.stamp, sweep.centres, self._have_moved(sweep))
        self._past.appendleft(sweep)
        return np.append(ids, NOBODY)[labels]

    def _have_moved(self, present: _Sweep) -> Array:
        """Which detections stand where an earlier scan saw nothing, or next to a spot that has since been left."""
        moved = np.zeros(len(present.centres), bool)
        for age_s in LOOK_BACK_S:
            earlier = next((s for s in self._past if 0 <= present.view.stamp - age_s + 0.01 - s.view.stamp < 1), None)
            if earlier:
                moved |= _seen_through(present, earlier)
                vacated = earlier.centres[_seen_through(earlier, present)]
                moved |= (norms(present.centres[:, None] - vacated[None]) < 0.1 + 1.7 * age_s).any(axis=1)
        return moved


def _seen_through(sweep: _Sweep, other: _Sweep) -> Array:
    """For each detection in `sweep`, whether the `other` scan saw free space where much of it is."""
    part = sweep.labels >= 0
    free = other.view.free_beyond(other.pose.inverse().apply(sweep.points[part])) > MOVED_M
    labels, count = sweep.labels[part], len(sweep.centres)
    return np.bincount(labels, free, count) > 0.4 * np.bincount(labels, minlength=count)
