"""Following the robot from scan to scan, by matching each to the last few keyframes."""

import math
from collections import deque

import numpy as np

from courier.geometry import Array, Pose, wrap
from courier.lidar import View
from courier.localization.mapping.cloud import Cloud
from courier.localization.mapping.keyframe import Keyframe, free_space, returns_of
from courier.localization.mapping.reckoning import Motion, Reckoner
from courier.localization.mapping.submap import SPACING_M, Match, Submap
from courier.readings import Scan
from courier.robot import Mount

KEYFRAME_M, KEYFRAME_RAD = 0.5, 0.4
STILL_PERIOD_S = 1.2  # a robot that stands looks again, ever less often, and so sees who has walked on
RECENT = 16  # keyframes in the submap
WITNESSES, MOVED_M = 4, 0.3  # a point has moved if one of so many keyframes before or after it saw this far past it
SEARCH_CELL_M, MAX_SEARCH_M, MAX_SEARCH_RAD = 0.1, 3.0, 1.5
EDGE_COST, EDGE_POINTS = 0.1, 3.0  # a pose at the edge of the search must fit better by this share, and these points
WIDER = 2.5
MIN_POINTS, DOUBTED_OVERLAP, DOUBTED_CONFLICT = 30, 0.35, 0.04
BACKWARD_M = 0.02
PRIOR_FLOOR = np.diag((0.02, 0.02, 0.003)) ** 2
MATCH_FLOOR = np.diag((0.01, 0.01, 0.002)) ** 2  # the points of one scan do not err independently


class Tracker:
    def __init__(self, mount: Mount, reckoner: Reckoner) -> None:
        self._mount, self._reckoner = mount, reckoner
        self.pose = Pose()
        self.covariance = MATCH_FLOOR  # of the step from the last keyframe
        self._recent: deque[Keyframe] = deque(maxlen=RECENT)
        self._views: deque[View] = deque(maxlen=WITNESSES)
        self._submap: Submap | None = None
        self._reckoned = Motion()  # since the last keyframe, so that people who pass cannot drag it bit by bit
        self._still_keyframes = 0

    def track(self, scan: Scan) -> Keyframe | None:
        """Move `pose` on to this scan, and return it as a keyframe if it is far enough from the last."""
        view, motion = View(scan, self._mount), self._reckoner.advance(scan.stamp)
        returns = returns_of(view)
        cloud = returns.thinned(SPACING_M)
        if self._submap:
            match = self._match(self._submap, cloud, motion)
            self.pose = match.pose
            reckoned = _covariance(self._reckoned)
            if (
                match.overlap < DOUBTED_OVERLAP and match.conflict > DOUBTED_CONFLICT
            ):  # leave room for a loop to mend it
                self.covariance = 4 * reckoned
            else:
                self.covariance = np.linalg.inv(match.information + np.linalg.inv(reckoned))
            if not self._is_due(scan.stamp):
                return None
            excess_rad = wrap(self._recent[-1].pose.yaw + self._reckoned.step.yaw - self.pose.yaw)
            if self.covariance[2, 2] < reckoned[2, 2] / 4:
                self._reckoner.calibrate(excess_rad, (self.covariance + MATCH_FLOOR)[2, 2], self._reckoned.gyro_s)
        steady = self._without_movers(cloud, view)
        keyframe = Keyframe(
            scan.stamp, self.pose, self.covariance + MATCH_FLOOR, returns, steady, *free_space(scan, self._mount)
        )
        self._recent.append(keyframe)
        self._views.append(view)
        self._submap, self._reckoned = Submap(list(self._recent), SEARCH_CELL_M), Motion()
        return keyframe

    def _match(self, submap: Submap, cloud: Cloud, motion: Motion) -> Match:
        """Match near where the wheels say. If that contradicts the map, try behind the robot, and then further off.

        Some bases report reversing as forward motion.
        """
        match, reckoned = self._match_near(submap, cloud, motion, 1.0)
        moved = self.pose.distance(self.pose.compose(motion.step)) > SEARCH_CELL_M / 2
        for guess, width in ((motion.backward(), 1.0), (motion, WIDER))[not moved :]:
            enough = match.conflict < DOUBTED_CONFLICT or (width > 1 and match.overlap > 2 * DOUBTED_OVERLAP)
            if len(cloud.points) > MIN_POINTS and not enough:
                other, other_reckoned = self._match_near(submap, cloud, guess, width)
                # More overlap alone proves nothing: there is always more of it where the robot has already been.
                if other.conflict < match.conflict / 2 and other.overlap > max(match.overlap + 0.05, DOUBTED_OVERLAP):
                    match, reckoned = other, other_reckoned
        self._reckoned = reckoned
        return match

    def _match_near(self, submap: Submap, cloud: Cloud, motion: Motion, width: float) -> tuple[Match, Motion]:
        """The match, and the motion since the last keyframe with this step in the direction that the match shows."""
        forward, backward = self.pose.compose(motion.step), self.pose.compose(motion.backward().step)
        start = _search(submap, cloud, motion, forward, width) if len(cloud.points) else forward
        for direction in (motion, motion.backward()):
            reckoned = self._reckoned.then(direction)
            match = submap.align(cloud, start, self._recent[-1].pose.compose(reckoned.step), _covariance(reckoned))
            if match.pose.distance(forward) < match.pose.distance(backward) + BACKWARD_M:
                break
        return match, reckoned

    def _is_due(self, stamp: float) -> bool:
        last = self._recent[-1]
        if last.pose.distance(self.pose) > KEYFRAME_M or abs(wrap(self.pose.yaw - last.pose.yaw)) > KEYFRAME_RAD:
            self._still_keyframes = 0
            return True
        if abs(stamp - last.stamp) > STILL_PERIOD_S * 1.5**self._still_keyframes:
            self._still_keyframes += 1
            return True
        return False

    def _without_movers(self, cloud: Cloud, view: View) -> Cloud:
        """Drop what the last keyframes saw through, and drop from them what this one sees through."""
        for keyframe, earlier in zip(reversed(self._recent), reversed(self._views), strict=False):
            step = keyframe.pose.to(self.pose)
            cloud = cloud.only(~(earlier.free_beyond(step.apply(cloud.points)) > MOVED_M))
            gone = view.free_beyond(step.inverse().apply(keyframe.steady.points)) > MOVED_M
            keyframe.steady = keyframe.steady.only(~gone)
        return cloud


def _covariance(motion: Motion) -> Array:
    return np.diag((motion.variance_m, motion.variance_m, motion.variance_rad)) + PRIOR_FLOOR


def _search(submap: Submap, cloud: Cloud, motion: Motion, centre: Pose, width: float) -> Pose:
    """Where to start ICP. The search is as wide as bad odometry needs, far wider than its usual error."""
    travel_m = math.hypot(motion.step.x, motion.step.y)
    reach_m = min(width * (0.1 + 0.2 * travel_m + 5 * math.sqrt(motion.variance_m)), MAX_SEARCH_M)
    reach_rad = min(width * (0.1 + 7 * math.sqrt(motion.variance_rad)), MAX_SEARCH_RAD)
    scores, cost = submap.search(cloud, centre, reach_m, reach_rad), EDGE_COST + EDGE_POINTS / cloud.weights.sum()
    return scores.best(scores.fit - cost * scores.squared_distances(centre, reach_m, reach_rad))
