"""Recognizing a place that the robot has been to before.

A false loop folds the map for good, and a missed one costs little. So a match must lie within the drift that is
possible, fit well, contradict no free space and have no rival. If it would move the robot, others must agree with it.
"""

from collections.abc import Sequence

import numpy as np

from courier.autonomy.localization.mapping.keyframe import Keyframe
from courier.autonomy.localization.mapping.pose_graph import Loop, PoseGraph
from courier.autonomy.localization.mapping.submap import Submap
from courier.autonomy.localization.mapping.tracker import MATCH_FLOOR, RECENT
from courier.core.geometry import Array, Pose, norms, wrap
from courier.core.scan_matching.cloud import Cloud

SEARCH_CELL_M, MAX_SEARCH_M, MAX_SEARCH_RAD = 0.2, 10.0, 0.6
NEIGHBOURS = 8  # on each side of the old keyframe, in its submap
QUERY = 5  # the last so many keyframes are looked for together: one scan looks like too many places
MIN_POINTS, MIN_OVERLAP, MAX_CONFLICT = 30, 0.4, 0.15
POINTS_PER_METRE = 20  # must fit for each metre that a loop would move the robot: one corner looks like any other
RIVAL_M, RIVAL_RAD, RIVAL_MARGIN = 1.0, 0.2, 0.06
AGREEMENT_M, AGREEMENT_RAD = 0.25, 0.04
VOTES, VOTE_KEYFRAMES = 3, 20
LOOSE = np.diag((0.3, 0.3, 0.1)) ** 2


class LoopFinder:
    """It tries one old keyframe for each new one."""

    def __init__(self, keyframes: Sequence[Keyframe], graph: PoseGraph) -> None:
        self._keyframes, self._graph = keyframes, graph
        # Sums of (length, variance of position, variance of heading) over steps: from the first keyframe to each
        # other, and by the shortest known way from each to the newest. A loop is a short cut.
        self._along = np.empty((0, 3))
        self._apart = np.empty((0, 3))
        self._gazes = np.empty(0, complex)  # the middle of what each keyframe saw, in its own frame
        self._unconfirmed: list[Loop] = []

    def find(self) -> list[Loop]:
        """The loops that the newest keyframe closes or confirms. Its own comes last."""
        self._note_step()
        old = self._choose()
        loop = None if old is None else self._match(old)
        if loop is None:
            return []
        loops = [loop] if self._agree(self._implied(loop), self._graph.pose(-1)) else self._confirm(loop)
        if loops and np.linalg.eigvalsh(loop.information[:2, :2])[0] > 1 / 0.1**2:
            self._apart = np.minimum(self._apart, np.abs(self._along - self._along[loop.old]))
        return loops

    def _note_step(self) -> None:
        before, new = self._keyframes[-2:][0], self._keyframes[-1]
        covariance = new.covariance
        step = np.array((before.pose.distance(new.pose), covariance[0, 0] + covariance[1, 1], covariance[2, 2]))
        self._along = np.vstack((self._along, self._along[-1:].sum(axis=0) + step))
        self._apart = np.vstack((self._apart + step, np.zeros(3)))
        self._gazes = np.append(self._gazes, complex(*new.steady.points.sum(axis=0)) / max(1, len(new.steady.points)))

    def _reach(self) -> tuple[Array, Array]:
        """How far the newest keyframe may have drifted from each other one, in metres and in radians."""
        length_m, variance_m, variance_rad = self._apart.T
        reach_m = 0.6 + 0.01 * length_m + 3 * np.sqrt(variance_m + variance_rad * length_m**2 / 12)
        return reach_m.clip(max=MAX_SEARCH_M), (0.08 + 5 * np.sqrt(variance_rad)).clip(max=MAX_SEARCH_RAD)

    def _choose(self) -> int | None:
        """An old keyframe that saw much the same as the newest: by turns the nearest, and one that is long unlinked."""
        poses, seen = self._graph.poses, self._keyframes[-1].steady.points
        if len(poses) <= RECENT + NEIGHBOURS or len(seen) < MIN_POINTS:
            return None
        gazes = poses[:, 0] + 1j * poses[:, 1] + np.exp(1j * poses[:, 2]) * self._gazes
        away_m = (np.abs(gazes - gazes[-1]) + norms(poses[:, :2] - poses[-1, :2]))[: -RECENT - NEIGHBOURS] / 2
        sight_m = np.clip(np.median(norms(seen)), 2.5, 10.0)
        near = away_m < sight_m + self._reach()[0][: len(away_m)] / 3
        if len(poses) % 2 and near.any():
            apart_m = self._apart[: len(away_m), 0]
            near &= apart_m >= apart_m[near].max() / 2
        return int(np.argmin(np.where(near, away_m, np.inf))) if near.any() else None

    def _match(self, old: int) -> Loop | None:
        new, anchor = self._keyframes[-1], self._keyframes[old].pose
        submap = Submap(self._keyframes[max(0, old - NEIGHBOURS) : old + NEIGHBOURS + 1], SEARCH_CELL_M)
        query = Cloud.joined(k.steady.placed(new.pose.to(k.pose)) for k in self._keyframes[-QUERY:])
        query = query.thinned(SEARCH_CELL_M)
        expected = anchor.compose(self._graph.pose(old).to(self._graph.pose(-1)))
        reach = np.array(self._reach())[(0, 0, 1), old]

        scores = submap.search(query, expected, reach)
        start = scores.best(scores.fit - RIVAL_MARGIN / 2 * scores.squared_distances(expected, reach))
        rivals = scores.squared_distances(start, (RIVAL_M, RIVAL_M, RIVAL_RAD)) > 1
        if scores.fit.max(where=rivals, initial=0.0) > scores.fit.max(where=~rivals, initial=0.0) - RIVAL_MARGIN:
            return None
        rough = submap.align(query, start, start, LOOSE)
        needed = max(MIN_OVERLAP, POINTS_PER_METRE * rough.pose.distance(expected) / len(query.points))
        if rough.overlap < needed or rough.conflict > MAX_CONFLICT:
            return None
        match = submap.align(new.steady, rough.pose, rough.pose, LOOSE)
        if match.overlap < MIN_OVERLAP or not self._agree(match.pose, rough.pose):
            return None
        covariance = np.linalg.inv(match.information + np.eye(3) / 100) + 4 * MATCH_FLOOR
        return Loop(old, len(self._keyframes) - 1, anchor.to(match.pose), np.linalg.inv(covariance))

    def _confirm(self, loop: Loop) -> list[Loop]:
        """This loop and the recent ones that agree with it, once there are enough of them."""
        waiting = [other for other in self._unconfirmed if other.new > loop.new - VOTE_KEYFRAMES]
        agreeing = [other for other in waiting if self._agree(self._implied(other), self._implied(loop))] + [loop]
        moved_m = self._along[loop.new, 0] - self._along[agreeing[0].new, 0]
        confirmed = len(agreeing) >= VOTES and moved_m > 2 * AGREEMENT_M
        self._unconfirmed = [] if confirmed else [*waiting, loop]
        return agreeing if confirmed else []

    def _implied(self, loop: Loop) -> Pose:
        """Where the newest keyframe is on the map, if the loop is right."""
        since = self._keyframes[loop.new].pose.to(self._keyframes[-1].pose)
        return self._graph.pose(loop.old).compose(loop.step).compose(since)

    @staticmethod
    def _agree(a: Pose, b: Pose) -> bool:
        return a.distance(b) < AGREEMENT_M and abs(wrap(a.yaw - b.yaw)) < AGREEMENT_RAD
