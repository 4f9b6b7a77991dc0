"""Aligning a scan with the outlines on the map, by point-to-line ICP."""

import math
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree

from courier.geometry import Array, Pose, norms, wrap
from courier.world.model import Level, outline_edges, polygons, square

SAMPLE_M = 0.1
TILE_M, TILE_SLACK_M = 48.0, 15.0  # outlines are sampled only this far round the robot, and again when it has moved
MAX_RANGE_M = TILE_M - TILE_SLACK_M
MIN_POINTS = 8
POINT_NOISE_M = 0.08
ITERATIONS = 4
SEARCH_POINTS, SEARCH_STEP_M, SEARCH_STEP_RAD = 60, 0.5, math.radians(2.0)
SEARCH_HALF_STEPS = np.array((5, 5, 10))
WIDE, NARROW = np.diag((2.0, 2.0, 0.005)) ** 2, np.diag((0.15, 0.15, 0.005)) ** 2  # spreads of a prior


class Match(NamedTuple):
    pose: Pose
    information: Array  # 3×3


class ScanMatcher:
    def __init__(self, level: Level, map_error_m: float) -> None:
        self._level, self._map_error_m = level, map_error_m
        self._centre = np.full(2, np.inf)

    def match(self, points: Array, prior: Pose, covariance: Array) -> Match | None:
        """The pose near `prior` at which `points`, in the base frame, lie on the map; None if too few do."""
        self._sample_round(prior.xy)
        points = points[norms(points) < MAX_RANGE_M]
        if len(points) < MIN_POINTS or self._tree.n == 0:
            return None
        pose = np.array(self._search(points, prior, covariance))
        # The prior only holds the directions that the scan leaves free. It is not part of the result.
        anchor, damping = pose.copy(), np.linalg.inv(4 * covariance + np.diag((0.1, 0.1, 0.01)) ** 2)
        is_close = covariance[0, 0] + covariance[1, 1] < self._map_error_m**2  # then the coarse rounds add nothing
        for iteration in range(ITERATIONS // 2 if is_close else 0, ITERATIONS):
            tolerance_m = self._map_error_m * (1 + 2 * 0.4**iteration)
            jacobian, errors, weights = self._linearize(points, Pose(*pose), tolerance_m)
            if len(errors) < MIN_POINTS:
                return None
            information, gradient = (jacobian.T * weights) @ jacobian, (jacobian.T * weights) @ errors
            pose -= np.linalg.solve(information + damping, gradient + damping @ (pose - anchor))
        return Match(Pose(pose[0], pose[1], wrap(pose[2])), information)

    def better_fit(self, points: Array, pose: Pose) -> Pose | None:
        """A pose a few metres off that explains clearly more of the scan, as after a lock on the wrong corner."""
        self._sample_round(pose.xy)
        points = points[norms(points) < MAX_RANGE_M]
        if len(points) < MIN_POINTS or self._tree.n == 0:
            return None
        candidate = self._search(points, pose, WIDE)
        match = self.match(points, candidate, NARROW) if candidate.distance(pose) > 0 else None
        if match is None or match.pose.distance(pose) < SEARCH_STEP_M:
            return None
        now, then = (self._explained(at.apply(points)) for at in (pose, match.pose))
        return match.pose if then > 1.05 * now + MIN_POINTS / 2 else None

    def _explained(self, points: Array) -> int:
        return int(np.isfinite(self._tree.query(points, distance_upper_bound=0.1 + self._map_error_m)[0]).sum())

    def _linearize(self, points: Array, pose: Pose, tolerance_m: float) -> tuple[Array, Array, Array]:
        """For each point that lies near an outline: its row of the Jacobian, its distance off it, and its weight."""
        arms = pose.rotate(points)
        gaps, nearest = self._tree.query(arms + pose.xy, distance_upper_bound=0.2 + 3 * tolerance_m)
        arms, nearest = arms[np.isfinite(gaps)], nearest[np.isfinite(gaps)]
        normals, owners = self._normals[nearest], self._owners[nearest]
        errors = np.einsum("ij,ij->i", arms + pose.xy - self._tree.data[nearest], normals)
        jacobian = np.column_stack((normals, arms[:, 0] * normals[:, 1] - arms[:, 1] * normals[:, 0]))
        trust = 1 / (1 + (errors / tolerance_m) ** 2)
        # A misplaced wall misleads all its points alike, so together they are worth little more than one.
        weights = trust / (POINT_NOISE_M**2 + np.bincount(owners)[owners] * self._map_error_m**2)
        return jacobian, errors, weights

    def _search(self, points: Array, prior: Pose, covariance: Array) -> Pose:
        """The best pose on a coarse grid over the prior's spread. ICP converges only from close by."""
        sigmas, steps = np.sqrt(np.diag(covariance)), np.array((SEARCH_STEP_M, SEARCH_STEP_M, SEARCH_STEP_RAD))
        reach = np.minimum(2.5 * sigmas // steps, SEARCH_HALF_STEPS)
        if not reach.any():
            return prior
        offsets = np.stack(np.meshgrid(*(np.arange(-n, n + 1) for n in reach)), axis=-1).reshape(-1, 3) * steps
        poses = offsets + prior
        some = np.ascontiguousarray(points[:: math.ceil(len(points) / SEARCH_POINTS)]).view(complex).T
        placed = (poses[:, 0] + 1j * poses[:, 1])[:, None] + np.exp(1j * poses[:, 2])[:, None] * some
        gaps = self._tree.query(placed.view(float).reshape(len(poses), -1, 2), distance_upper_bound=1.0)[0]
        fit = np.exp(-0.5 * (gaps / (0.25 + self._map_error_m)) ** 2).sum(axis=1)
        return Pose(*poses[np.argmax(fit - 0.5 * np.square(offsets / sigmas).sum(axis=1))])

    def _sample_round(self, xy: Array) -> None:
        if norms(xy - self._centre) < TILE_SLACK_M:
            return
        self._centre, tile = xy, square(xy, TILE_M)
        solids = polygons(shapely.union_all([solid.shape for solid in self._level.solids.within(tile)]))
        outlines = [outline_edges(shapely.clip_by_rect(solid, *tile), SAMPLE_M) for solid in solids]
        pieces = np.concatenate([np.empty((0, 2, 2)), *outlines])
        along = pieces[:, 1] - pieces[:, 0]
        self._normals = along[:, ::-1] * (1, -1) / (norms(along)[:, None] + 1e-12)
        self._owners = np.repeat(np.arange(len(outlines)), [len(outline) for outline in outlines])
        self._tree = KDTree(pieces.mean(axis=1))
