"""Two accounts of a straight run that owe nothing to each other: the wheels', and the lidar's."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from courier.core.geometry import Array, Pose
from courier.core.profile import Mount
from courier.core.readings import Odometry, Scan
from courier.core.scan_matching.cloud import Cloud
from courier.core.scan_matching.icp import Icp
from courier.core.visibility import View

TOLERANCES_M, NOISE_M = (0.1, 0.03, 0.03), 0.03
WORST_SIGMA_M = 0.008
CLOSEST_SCANS_S = 0.07  # of a faster lidar's, only some are matched


class Track(NamedTuple):
    """How far ahead of its start the robot was at each stamp."""

    stamps: Array
    ahead_m: Array

    def cruise(self, began: float, ended: float) -> tuple[float, float] | None:
        """The steady speed between two times, and where it had brought the robot by the second."""
        chosen = (self.stamps >= began) & (self.stamps <= ended)
        if len(np.unique(self.stamps[chosen])) < 2:
            return None
        speed_mps, reached_m = np.polyfit(self.stamps[chosen] - ended, self.ahead_m[chosen], 1)
        return float(speed_mps), float(reached_m)

    @property
    def furthest_m(self) -> float:
        return float(self.ahead_m.max())

    def braking_s(self, told_at: float, speed_mps: float) -> float:
        """How long the speed took to fall: the steady braking, after any delay, that fits the positions best.

        It goes by positions because many bases smooth the speed that they report.
        """
        after = self.stamps > told_at
        elapsed_s, left_m = self.stamps[after] - told_at, self.furthest_m - self.ahead_m[after]
        middle_s = (self.furthest_m - np.interp(told_at, self.stamps, self.ahead_m)) / speed_mps
        durations_s = np.linspace(0.005, 2 * middle_s + 0.2, 400)[:, None]
        to_rest_s = np.clip(middle_s + durations_s / 2 - elapsed_s, 0, None)
        braked_s = np.minimum(to_rest_s, durations_s)
        expected_m = speed_mps * (braked_s**2 / (2 * durations_s) + to_rest_s - braked_s)
        return float(durations_s[np.argmin(np.square(expected_m - left_m).sum(axis=1)), 0])


def by_odometry(readings: Sequence[Odometry]) -> Track:
    sound = [reading for reading in readings if math.isfinite(sum(reading.pose))]
    return Track(np.array([each.stamp for each in sound]), np.array([sound[0].pose.to(each.pose).x for each in sound]))


class ScanOdometer:
    """Places scans against one that was taken at the start, by point-to-line ICP. It is told nothing of the wheels."""

    def __init__(self, start: View, mount: Mount) -> None:
        self._mount, self._icp = mount, Icp(Cloud.of_returns(start.points, start.origin).lines(), TOLERANCES_M, NOISE_M)
        self.can_measure = self._place(start.points, Pose()) is not None

    def track(self, scans: Sequence[Scan]) -> Track:
        stamps, poses = [-math.inf], [Pose()]
        for scan in scans:
            is_due = scan.stamp >= stamps[-1] + CLOSEST_SCANS_S
            if is_due and (pose := self._place(View(scan, self._mount).points, poses[-1])):
                stamps.append(scan.stamp)
                poses.append(pose)
        return Track(np.array(stamps[1:]), np.array([pose.x for pose in poses[1:]]))

    def _place(self, points: Array, pose: Pose) -> Pose | None:
        """None where too little faces along the run to say how far it has come, as in a bare corridor."""
        match = self._icp.align(Cloud.of_points(points), pose)
        return match.pose if np.linalg.inv(match.information + 1e-6 * np.eye(3))[0, 0] < WORST_SIGMA_M**2 else None
