"""Following the robot from scan to scan, by matching each to the last few keyframes."""

import math
from collections import deque

import numpy as np

from courier.autonomy.localization.mapping.keyframe import Keyframe, free_space, returns_of, without_dropouts, witness
from courier.autonomy.localization.mapping.odometry_steps import MotionModel, Prediction
from courier.autonomy.localization.mapping.submap import SPACING_M, Match, Submap
from courier.core.geometry import Array, Pose, wrap
from courier.core.profile import Mount
from courier.core.readings import Scan
from courier.core.scan_matching.cloud import Cloud, is_structure
from courier.core.visibility import View

KEYFRAME_M, KEYFRAME_RAD = 0.5, 0.4
STILL_PERIOD_S = 1.2  # a robot that stands looks again, ever less often, and so sees who has walked on
RECENT = 16  # keyframes in the submap
WITNESSES, MOVED_M = 4, 0.3  # a point has moved if one of so many keyframes before or after it saw this far past it
SEARCH_CELL_M, MAX_SEARCH_M, MAX_SEARCH_RAD = 0.1, 3.0, 1.5
EDGE_COST, EDGE_POINTS = 0.1, 3.0  # a pose at the edge of the search must fit better by this share, and these points
WIDER = 2.5  # a second search, when the first has failed
OPEN_BEAMS = 0.02  # with more than this share that meet nothing, the robot is not in a room
FIRM_POINTS = 18  # fewer that agree may all be people
MOVER_INFORMATION = 250.0  # as much as one point on a person can seem to tell, in 1/m²
WHEEL_TRUST, TURN_TRUST = 50.0, 10.0  # where the scan is not firm, the wheels' variance is divided by these
POOR_OVERLAP, FAIR_OVERLAP, DOUBTED_CONFLICT = 0.35, 0.6, 0.04
BACKWARD_M = 0.02  # a match must be this much nearer to the opposite of the wheels' step to show that they were wrong
PRIOR_FLOOR = np.diag((0.02, 0.02, 0.003)) ** 2
MATCH_FLOOR = np.diag((0.01, 0.01, 0.002)) ** 2  # the points of one scan do not err independently


class Tracker:
    def __init__(self, mount: Mount, model: MotionModel) -> None:
        self._mount, self._model = mount, model
        self.pose = Pose()
        self.covariance = MATCH_FLOOR  # of the step from the last keyframe
        self._recent: deque[Keyframe] = deque(maxlen=RECENT)
        self._views: deque[View] = deque(maxlen=WITNESSES)
        self._submap: Submap | None = None
        self._reckoned = Prediction()  # since the last keyframe, so that people who pass cannot drag it bit by bit
        self._still_keyframes = 0

    def track(self, scan: Scan) -> Keyframe | None:
        """Move `pose` on to this scan, and return it as a keyframe if it is far enough from the last."""
        scan = without_dropouts(scan)
        returns, motion = returns_of(View(scan, self._mount)), self._model.advance(scan.stamp)
        cloud = returns.thinned(SPACING_M)
        if self._submap:
            is_open = np.count_nonzero(scan.ranges == np.inf) > OPEN_BEAMS * len(scan.ranges)
            self._follow(self._submap, returns, cloud, motion, bool(is_open))
            if not self._is_due(scan.stamp):
                return None
            self._model.calibrate(self._reckoned, self._recent[-1].pose.to(self.pose), self.covariance)
        view = witness(scan, self._mount)
        steady = self._without_movers(cloud, view)
        keyframe = Keyframe(scan.stamp, self.pose, self.covariance, returns, steady, *free_space(scan, self._mount))
        self._recent.append(keyframe)
        self._views.append(view)
        self._submap, self._reckoned = Submap(list(self._recent), SEARCH_CELL_M), Prediction()
        return keyframe

    def _follow(self, submap: Submap, returns: Cloud, cloud: Cloud, motion: Prediction, is_open: bool) -> None:
        """Take the scan's word along each axis on which it is firm, and mostly the wheels' otherwise."""
        axes, firm = np.eye(2), np.zeros(2, bool)
        if count := len(cloud.points):
            match, reckoned = self._match(submap, cloud, motion)
            information = match.information
            if is_open and self._model.odometer.has_gyro:
                # Out here, dead reckoning is a better guide than small things that may be a crowd walking along.
                structure = returns.only(is_structure(returns.points)).thinned(SPACING_M)
                information = submap.information(structure, match.pose)
            strengths, axes = np.linalg.eigh(information[:2, :2])
            # For each point that has plainly moved, another may have moved and still have found a partner.
            movers = 0.5 + match.conflict * count
            firm = (strengths > MOVER_INFORMATION * movers) & (match.overlap * count >= FIRM_POINTS)
        self._reckoned = reckoned if firm.all() else self._reckoned.then(motion)
        covariance = _covariance(self._reckoned)
        if not firm.all():
            prior, trusted = self._recent[-1].pose.compose(self._reckoned.step), covariance.copy()
            trusted[:2, :2] = covariance[0, 0] * (axes / np.where(firm, 1.0, WHEEL_TRUST)) @ axes.T
            trusted[2, 2] /= 1.0 if firm.any() else TURN_TRUST
            start, kept = prior, np.zeros((3, 3))
            if firm.any():
                kept[:2, :2], kept[2, 2] = np.outer(axes[:, 1], axes[:, 1]), 1.0
                start = prior.compose(Pose(*kept @ prior.to(match.pose)))
            match = submap.align(cloud, start, prior, trusted)
            match = match._replace(information=kept @ match.information @ kept)
        if firm.any() and match.overlap < POOR_OVERLAP and match.conflict > DOUBTED_CONFLICT:
            covariance = 4 * covariance  # which leaves room for a loop to mend it
        else:
            covariance = np.linalg.inv(match.information + np.linalg.inv(covariance))
        self.pose, self.covariance = match.pose, covariance + MATCH_FLOOR

    def _match(self, submap: Submap, cloud: Cloud, motion: Prediction) -> tuple[Match, Prediction]:
        """Match near where the wheels say. If that fits badly, try behind the robot, and then further off.

        Some bases report reversing as forward motion.
        """
        match, reckoned = self._match_near(submap, cloud, motion, 1.0)
        moved = math.hypot(motion.step.x, motion.step.y) > SEARCH_CELL_M  # or else the search has looked behind
        for guess, width in ((motion.backward(), 1.0), (motion, WIDER))[not moved :]:
            if match.overlap > FAIR_OVERLAP and (width > 1 or match.conflict < DOUBTED_CONFLICT):
                break
            other, other_reckoned = self._match_near(submap, cloud, guess, width)
            if _is_clearly_better(other, match):
                match, reckoned = other, other_reckoned
        return match, reckoned

    def _match_near(self, submap: Submap, cloud: Cloud, motion: Prediction, width: float) -> tuple[Match, Prediction]:
        """The match, and the motion since the last keyframe with this step in the direction that the match shows."""
        forward, backward = self.pose.compose(motion.step), self.pose.compose(motion.backward().step)
        start = _search(submap, cloud, motion, forward, width)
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


def _is_clearly_better(a: Match, b: Match) -> bool:
    """A little more overlap proves nothing: there is always more of it where the robot has already been."""
    if b.conflict > max(DOUBTED_CONFLICT, 2 * a.conflict):
        return a.overlap > max(b.overlap + 0.05, POOR_OVERLAP)
    return a.overlap > max(b.overlap + POOR_OVERLAP, FAIR_OVERLAP) and a.conflict < b.conflict + DOUBTED_CONFLICT


def _covariance(motion: Prediction) -> Array:
    return np.diag((motion.variance_m, motion.variance_m, motion.variance_rad)) + PRIOR_FLOOR


def _search(submap: Submap, cloud: Cloud, motion: Prediction, centre: Pose, width: float) -> Pose:
    """Where to start ICP. The search is as wide as bad odometry needs, far wider than its usual error."""
    travel_m = math.hypot(motion.step.x, motion.step.y)
    reach_m = min(width * (0.1 + 0.2 * travel_m + 5 * math.sqrt(motion.variance_m)), MAX_SEARCH_M)
    reach_rad = min(width * (0.1 + 7 * math.sqrt(motion.variance_rad)), MAX_SEARCH_RAD)
    reach, cost = np.array((reach_m, reach_m, reach_rad)), EDGE_COST + EDGE_POINTS / cloud.weights.sum()
    scores = submap.search(cloud, centre, reach)
    return scores.best(scores.fit - cost * scores.squared_distances(centre, reach))
