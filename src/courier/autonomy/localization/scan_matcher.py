"""Aligning a scan with the outlines on the map: a correlative search where the pose is in doubt, and then ICP."""

import math

import numpy as np

from courier.autonomy.localization.outlines import Tile
from courier.autonomy.localization.scan_filter import Sweep
from courier.core.geometry import Array, Pose
from courier.core.scan_matching.cloud import Cloud
from courier.core.scan_matching.icp import Match

MIN_POINTS = 8
BASIN = np.array((0.3, 0.3, 0.03))  # ICP finds its own way from this close, in x, y and yaw
CELLS_M, SEARCH_SIGMAS, SEARCH_HALF_CELLS, MAX_SEARCH_M = (0.2, 0.4, 0.8), 2.5, 15, 9.0
NATS_PER_SPOT = 0.6  # far less than one return is worth alone, since neighbours err together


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


def match_scan(tile: Tile, sweep: Sweep, prior: Pose, covariance: Array) -> Match | None:
    """The pose near `prior` at which the scan lies on the map; None if too little of it does.

    Where other poses near the prior fit about as well, the information is only as sharp as they allow.
    """
    if len(sweep.points) < MIN_POINTS or tile.samples.n == 0:
        return None
    sigmas = np.sqrt(covariance.diagonal())
    if (SEARCH_SIGMAS * sigmas < BASIN).all():
        return refine(tile, sweep.points, prior, sigmas)
    start, spread = _search(tile, sweep.spots, prior, sigmas)
    if (match := refine(tile, sweep.points, start, sigmas)) is None:
        return None
    return match._replace(information=np.linalg.solve(np.eye(3) + match.information @ spread, match.information))


def refine(tile: Tile, points: Array, start: Pose, sigmas: Array = BASIN) -> Match | None:
    """ICP from a pose close to the answer, which is believed to `sigmas` where the scan is silent."""
    match = tile.icp.align(Cloud.of_points(points), start, np.diag(4 * np.square(sigmas) + np.square((0.1, 0.1, 0.01))))
    return match if match.paired >= MIN_POINTS else None


def _search(tile: Tile, spots: Array, prior: Pose, sigmas: Array) -> tuple[Pose, Array]:
    """The likeliest pose on a lattice over the prior's spread, and the 3×3 spread of the others about it."""
    reach = np.minimum(SEARCH_SIGMAS * sigmas, (MAX_SEARCH_M, MAX_SEARCH_M, np.pi))
    cell_m = next((cell for cell in CELLS_M if reach[:2].max() <= SEARCH_HALF_CELLS * cell), CELLS_M[-1])
    scores = tile.search(spots, prior, reach, cell_m)
    nats = NATS_PER_SPOT * scores.points * scores.fit - scores.squared_distances(prior, sigmas) / 2
    best, rivals = scores.best(nats), np.flatnonzero(nats > nats.max() - 8)
    offsets, weights = scores.poses(rivals) - best, np.exp(nats.flat[rivals] - nats.max())
    offsets[:, 2] = (offsets[:, 2] + np.pi) % (2 * np.pi) - np.pi
    return best, (offsets.T * weights) @ offsets / weights.sum()
