"""Odometry for a recording that has none, from matching each scan to the last few."""

from collections import deque

import numpy as np

from courier.core.geometry import Pose, Twist
from courier.core.profile import Mount
from courier.core.readings import Odometry, Scan
from courier.core.scan_matching.cloud import Cloud
from courier.core.scan_matching.icp import Icp
from courier.core.visibility import View

KEYFRAMES, KEYFRAME_M, KEYFRAME_RAD = 4, 0.3, 0.2
TOLERANCES_M, NOISE_M = (0.2, 0.08, 0.03), 0.03
STEP_COVARIANCE = np.diag((0.05, 0.05, 0.05)) ** 2  # of a step that is guessed from the one before
CELL_M, LEAST_POINTS = 0.1, 50  # of straight surfaces. With less than 5 m in sight, the sensor is taken to stand


class LaserOdometry:
    def __init__(self, mount: Mount) -> None:
        self._mount, self._pose, self._step = mount, Pose(), Pose()
        self._keyframes: deque[tuple[Pose, Cloud]] = deque(maxlen=KEYFRAMES)
        self._icp: Icp | None = None

    def of(self, scan: Scan) -> Odometry:
        """Only straight surfaces count, since people are not."""
        view = View(scan, self._mount)
        cloud, before, paired = Cloud.of_returns(view.points, view.origin).lines().thinned(CELL_M), self._pose, 0
        if self._icp and len(cloud.points) >= LEAST_POINTS:
            pose, _, paired = self._icp.align(cloud, before.compose(self._step), STEP_COVARIANCE)
            self._pose = pose if paired >= LEAST_POINTS / 2 else before
        self._step = before.to(self._pose)
        moved = self._keyframes[-1][0].to(self._pose) if self._keyframes else Pose()
        is_elsewhere = np.hypot(moved.x, moved.y) > KEYFRAME_M or abs(moved.yaw) > KEYFRAME_RAD
        if len(cloud.points) >= LEAST_POINTS and (is_elsewhere or paired < len(cloud.points) / 2):
            if paired < LEAST_POINTS / 2:
                self._keyframes.clear()
            self._keyframes.append((self._pose, cloud.placed(self._pose)))
            self._icp = Icp(Cloud.joined(cloud for _, cloud in self._keyframes).thinned(CELL_M), TOLERANCES_M, NOISE_M)
        return Odometry(scan.stamp, self._pose, Twist())
