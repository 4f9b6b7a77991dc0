"""What earlier scans saw where each cluster now is. That tells what has moved, and what has long been there."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from courier.autonomy.perception.detection import Clusters
from courier.core.geometry import Array, Pose
from courier.core.kernels import kernel
from courier.core.visibility import View

LATELY_S = (0.2, 0.5)  # long enough for a brisk and a slow walker to leave the spot where they stood
LONG_AGO_S = (0.8, 1.1, 1.5, 2.0)  # longer than a foot rests in a walk
SAME_M, POSE_ERROR_RAD = 0.06, 0.01  # two scans see one surface this far apart, and more at a distance
MOVED_M, NEAR_M = 0.15, 1.0
WIDEST_BEAMS = 20

# What a scan says of a spot. A beam with no return may have met something dark, so that counts apart.
PASSED, NO_RETURN, OCCUPIED = range(3)


class Evidence(NamedTuple):
    """For each cluster. Verdicts are the shares of its returns that a scan saw as PASSED, NO_RETURN and OCCUPIED."""

    lately: Array  # (N, ages, 3): the verdicts
    long_ago: Array  # (N, 3): their mean
    carried: Array  # (N, ages): the share that has not moved relative to the lidar, as a part of the robot would not
    to_vacated_m: Array  # (N, ages): from the nearest cluster of then that has gone
    to_old_m: Array  # (N,): from the nearest return of long ago, on average

    @property
    def has_moved(self) -> Array:
        appeared = self.lately[..., PASSED] + self.lately[..., NO_RETURN] > 0.4
        has_come = (appeared | (self.to_vacated_m < 0.1 + 1.7 * np.array(LATELY_S))).any(axis=1)
        return has_come & (self.carried[:, -1] < 0.5)

    @property
    def is_fixed(self) -> Array:
        return self.long_ago[:, OCCUPIED] > 0.7


class _Sweep(NamedTuple):
    view: View
    pose: Pose  # in the steady frame
    clusters: Clusters


class ScanHistory:
    def __init__(self) -> None:
        self._past: deque[_Sweep] = deque()

    def update(self, view: View, pose: Pose, clusters: Clusters) -> Evidence:
        present, count, ages = _Sweep(view, pose, clusters), len(clusters.centres), len(LATELY_S)
        lately, carried, to_vacated_m = (
            np.zeros((count, ages, 3)),
            np.zeros((count, ages)),
            np.full((count, ages), NEAR_M),
        )
        for age, earlier in enumerate(self._earlier(view.stamp, LATELY_S)):
            since = pose.to(earlier.pose)
            lately[:, age] = _verdicts(present, earlier.view, since.inverse())
            carried[:, age] = _verdicts(present, earlier.view, Pose())[:, OCCUPIED]
            has_gone = _verdicts(earlier, view, since)[:, :OCCUPIED].sum(axis=1) > 0.4
            to_vacated_m[:, age] = nearest_m(clusters.centres, since.apply(earlier.clusters.centres[has_gone]))
        long_ago, to_old_m = np.zeros((count, 3)), np.full(count, NEAR_M)
        for earlier in self._earlier(view.stamp, LONG_AGO_S):
            back = earlier.pose.to(pose)
            long_ago += _verdicts(present, earlier.view, back) / len(LONG_AGO_S)
            to_old_m -= (NEAR_M - nearest_m(back.apply(clusters.centres), earlier.view.points)) / len(LONG_AGO_S)
        self._past.appendleft(present)
        while not 0 <= view.stamp - self._past[-1].view.stamp < LONG_AGO_S[-1] + 0.5:
            self._past.pop()
        return Evidence(lately, long_ago, carried, to_vacated_m, to_old_m)

    def _earlier(self, now: float, ages_s: tuple[float, ...]) -> list[_Sweep]:
        """For each age, the newest scan that is at least so old, if there is one."""
        found = (next((s for s in self._past if now - s.view.stamp > age_s - 0.01), None) for age_s in ages_s)
        return [sweep for sweep in found if sweep]


@kernel
def nearest_m(spots: Array, points: Array) -> Array:
    """From each spot to the nearest of the points, and at most NEAR_M."""
    squares = np.full(len(spots), NEAR_M**2)
    for i in range(len(spots)):
        for j in range(len(points)):
            squares[i] = min(squares[i], (points[j, 0] - spots[i, 0]) ** 2 + (points[j, 1] - spots[i, 1]) ** 2)
    return np.sqrt(squares)


def _verdicts(sweep: _Sweep, other: View, pose: Pose) -> Array:
    """Of `other` on the clusters of `sweep`. `pose` is where the sweep was taken, as seen from there."""
    fan = other.origin, other.ranges, other.range_max, other.first_bearing, other.bearing_step
    return _shares(pose.apply(sweep.view.points), sweep.clusters.labels, len(sweep.clusters.centres), *fan)


@kernel
def _shares(
    points: Array, labels: Array, count: int, origin: Array, ranges: Array, range_max: float, first: float, step: float
) -> Array:
    votes, sizes, per_turn = np.zeros((count, 3)), np.zeros((count, 1)), math.tau / abs(step)
    for i in np.flatnonzero(labels >= 0):
        x, y = points[i, 0] - origin[0], points[i, 1] - origin[1]
        range_m = math.hypot(x, y) + 1e-9
        slack_m, at = SAME_M + POSE_ERROR_RAD * range_m, ((math.atan2(y, x) - first) / step) % per_turn
        spread = min(max(slack_m / 2 / range_m / abs(step), 1.0), WIDEST_BEAMS)
        free_m, is_occupied, known = np.inf, False, 0
        for around in range(math.ceil(at - spread), math.floor(at + spread) + 1):
            beam = around % round(per_turn)
            seen_m = ranges[beam] if beam < len(ranges) else -np.inf  # outside the fan
            if not np.isnan(seen_m):
                free_m, known = min(free_m, seen_m), known + 1
                is_occupied |= abs(seen_m - range_m) < slack_m
        if is_occupied:
            votes[labels[i], OCCUPIED] += 1
        elif known >= 2 and min(free_m, range_max) > range_m + MOVED_M:
            votes[labels[i], PASSED if free_m < np.inf else NO_RETURN] += 1
        sizes[labels[i]] += 1
    return votes / sizes
