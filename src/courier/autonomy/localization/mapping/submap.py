"""A few neighbouring keyframes as one small map, and matching a scan to it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from courier.autonomy.localization.mapping.keyframe import Keyframe
from courier.core.geometry import Array, Pose
from courier.core.scan_matching.cloud import LONE_WEIGHT, Cloud
from courier.core.scan_matching.correlation import LikelihoodField, Scores
from courier.core.scan_matching.icp import Icp

SPACING_M = 0.1
TOLERANCES_M, POINT_NOISE_M, PAIRING_M = (0.2, 0.1, 0.05), 0.05, 0.35
SEARCH_POINTS = 150
UNSEEN_MARK = 30  # what a point scores where nothing is known; in free space it is 0


class Match(NamedTuple):
    pose: Pose
    information: Array  # 3×3, in the frame of `pose`
    overlap: float  # the share of the scan that lies on the map's surfaces
    conflict: float  # and the share that lies in its free space


class Submap:
    """It lies in the tracker's frame. `cell_m` is the step of its search."""

    def __init__(self, keyframes: Sequence[Keyframe], cell_m: float) -> None:
        cloud = Cloud.joined(keyframe.steady.placed(keyframe.pose) for keyframe in keyframes).thinned(SPACING_M)
        self._icp = Icp(cloud, TOLERANCES_M, POINT_NOISE_M, PAIRING_M)
        field = self._field = LikelihoodField(np.vstack((cloud.points, keyframes[0].pose.xy)), cell_m, UNSEEN_MARK)
        for keyframe in keyframes:
            cv2.fillPoly(field.marks, [field.cells(keyframe.pose.apply(keyframe.outline)).astype(np.int32)], 0)
        field.add(cloud.points)

    def search(self, cloud: Cloud, centre: Pose, reach: Array) -> Scores:
        """The cloud must not be empty."""
        return self._field.search(cloud.points, centre, reach, SEARCH_POINTS, np.rint(cloud.weights / LONE_WEIGHT))

    def align(self, cloud: Cloud, start: Pose, prior: Pose, covariance: Array) -> Match:
        """The covariance of `prior` is in its own frame."""
        pose, information, paired = self._icp.align(cloud, start, turned(covariance, prior.yaw), prior)
        count = max(1, len(cloud.points))
        return Match(pose, turned(information, -pose.yaw), paired / count, self._in_free_space(cloud, pose) / count)

    def information(self, cloud: Cloud, pose: Pose) -> Array:
        return turned(self._icp.information(cloud, pose), -pose.yaw)

    def _in_free_space(self, cloud: Cloud, pose: Pose) -> int:
        cells, marks = self._field.cells(pose.apply(cloud.points)), self._field.marks
        column, row = cells[((cells >= 0) & (cells < marks.shape[::-1])).all(axis=1)].T
        return int(np.count_nonzero(marks[row, column] < UNSEEN_MARK / 2))


def turned(matrix: Array, yaw: float) -> Array:
    """A covariance or an information of (x, y, yaw), taken from a frame with that heading to its parent."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    rotation = np.array(((cos, -sin, 0.0), (sin, cos, 0.0), (0.0, 0.0, 1.0)))
    return rotation @ matrix @ rotation.T
