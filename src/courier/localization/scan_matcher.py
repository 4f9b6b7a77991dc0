"""Aligning a scan with the outlines on the map: a correlative search where the pose is in doubt, and then ICP."""

import math
from typing import NamedTuple

import numpy as np

from courier.geometry import Array, Pose, wrap
from courier.localization.correlation import CELLS_M, correlate
from courier.localization.outlines import FULL_MARKS, SLACK_M, Outlines, Tile
from courier.localization.sweep import Sweep

MIN_POINTS = 8
POINT_NOISE_M = 0.08
ITERATIONS, SETTLED = 6, np.array((0.02, 0.02, 0.005))
BASIN = np.array((0.3, 0.3, 0.03))  # ICP finds its own way from this close, in x, y and yaw
SEARCH_SIGMAS, SEARCH_HALF_CELLS = 2.5, 15
NATS_PER_SPOT = 0.6  # far less than one return is worth alone, since neighbours err together


class Match(NamedTuple):
    pose: Pose
    information: Array  # 3×3


def wheel_doubt(step: Pose, yaw: float) -> Array:
    """The 3×3 covariance to search after a step that only the wheels vouch for, ending with the heading `yaw`.

    It is far wider than their usual error: they skid in turns, they miss a nudge, and some bases report reversing as
    going forward.
    """
    travel, turn = math.hypot(step.x, step.y), abs(step.yaw)
    ahead = np.array((math.cos(yaw), math.sin(yaw), 0.0))
    aside_m = 0.05 + 0.12 * travel + 0.1 * turn
    doubt = np.diag(np.square((aside_m, aside_m, 0.1 + 0.08 * travel + 0.2 * turn)))
    return doubt + np.outer(ahead, ahead) * min(2 * travel, 0.5) ** 2


class ScanMatcher:
    def __init__(self, outlines: Outlines, map_error_m: float) -> None:
        self._outlines, self._map_error_m = outlines, map_error_m
        self._tolerance_m = 1.3 * map_error_m

    def match(self, sweep: Sweep, prior: Pose, covariance: Array) -> Match | None:
        """The pose near `prior` at which the scan lies on the map; None if too little of it does.

        Where other poses near the prior fit about as well, the information is only as sharp as they allow.
        """
        if len(sweep.points) < MIN_POINTS or (tile := self._outlines.at(prior.xy)).samples.n == 0:
            return None
        sigmas = np.sqrt(covariance.diagonal())
        if (SEARCH_SIGMAS * sigmas < BASIN).all():
            return self.refine(sweep.points, prior, sigmas)
        start, spread = _search(tile, sweep.spots, prior, sigmas)
        if (match := self.refine(sweep.points, start, sigmas)) is None:
            return None
        return Match(match.pose, np.linalg.solve(np.eye(3) + match.information @ spread, match.information))

    def refine(self, points: Array, start: Pose, sigmas: Array = BASIN) -> Match | None:
        """Point-to-line ICP from a pose close to the answer, which is believed to `sigmas` where the scan is silent."""
        tile, pose = self._outlines.at(start.xy), np.array(start)
        # The start only holds the directions that the scan leaves free. It is not part of the result.
        damping = np.diag(1 / (4 * np.square(sigmas) + np.square((0.1, 0.1, 0.01))))
        for _ in range(ITERATIONS):
            jacobian, errors, weights = self._linearize(tile, points, Pose(*pose))
            if len(errors) < MIN_POINTS:
                return None
            weighted = jacobian.T * weights
            information = weighted @ jacobian
            move = np.linalg.solve(information + damping, weighted @ errors + damping @ (pose - start))
            pose -= move
            if (np.abs(move) < SETTLED).all():
                break
        return Match(Pose.at(pose, wrap(pose[2])), information)

    def _linearize(self, tile: Tile, points: Array, pose: Pose) -> tuple[Array, Array, Array]:
        """For each point that lies near an outline: its row of the Jacobian, its distance off it, and its weight."""
        arms = pose.rotate(points)
        gaps, nearest = tile.samples.query(arms + pose.xy, distance_upper_bound=0.2 + 3 * self._tolerance_m)
        near = np.isfinite(gaps)
        arms, nearest = arms[near], nearest[near]
        normals, faces = tile.normals[nearest], tile.faces[nearest]
        errors = np.einsum("ij,ij->i", arms + pose.xy - tile.samples.data[nearest], normals)
        jacobian = np.column_stack((normals, arms[:, 0] * normals[:, 1] - arms[:, 1] * normals[:, 0]))
        trust = 1 / (1 + (errors / self._tolerance_m) ** 2)
        # A misplaced wall misleads all its points alike, so together they are worth little more than one.
        weights = trust / (POINT_NOISE_M**2 + np.bincount(faces)[faces] * self._map_error_m**2)
        return jacobian, errors, weights


def _search(tile: Tile, spots: Array, prior: Pose, sigmas: Array) -> tuple[Pose, Array]:
    """The likeliest pose on a grid over the prior's spread, and the 3×3 spread of the others about it."""
    reach = np.minimum(SEARCH_SIGMAS * sigmas, (SLACK_M, SLACK_M, np.pi))
    cell_m = next((cell for cell in CELLS_M if reach[:2].max() <= SEARCH_HALF_CELLS * cell), CELLS_M[-1])
    grid = correlate(tile, spots, prior, reach, cell_m)
    axes = grid.xs, grid.ys, grid.yaws
    x, y, yaw = (0.5 * np.square((axis - at) / sigma) for axis, at, sigma in zip(axes, prior, sigmas, strict=True))
    nats = (grid.marks * (NATS_PER_SPOT / FULL_MARKS) - (x + y[:, None]) - yaw[:, None, None]).ravel()
    best = grid.pose(int(nats.argmax()))
    rivals = np.flatnonzero(nats > nats.max() - 8)
    offsets, weights = grid.poses(rivals) - best, np.exp(nats[rivals] - nats.max())
    offsets[:, 2] = (offsets[:, 2] + np.pi) % (2 * np.pi) - np.pi
    return best, (offsets.T * weights) @ offsets / weights.sum()
