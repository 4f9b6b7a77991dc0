"""Finding where a new map of a site lies on an older one, by their walls."""

import math

import numpy as np

from courier.core.geometry import Pose, norms
from courier.core.scan_matching.cloud import Cloud
from courier.core.scan_matching.correlation import LikelihoodField
from courier.core.scan_matching.icp import Icp
from courier.world.model import Level
from courier.world.shapes import outline_edges

SPACING_M = 0.1
MOST_POINTS, SEARCH_POINTS = 3000, 300
COARSE_CELLS, CANDIDATES = 128, 24  # across a map, and of the search's peaks
FITS_M = 0.15
LEAST_FIT = 0.4  # of the smaller map's walls
RIVAL_SHARE, ELSEWHERE_M = 0.85, 1.0


def registered(new: Level, old: Level) -> Pose | None:
    """The pose of the new map's frame in the old one's. None if no pose fits, or if two fit about equally."""
    moving, fixed = (outline_edges(level.solids.shapes, SPACING_M)[:, 0] for level in (new, old))
    if min(len(moving), len(fixed)) < 10:
        return None
    cell_m = max(FITS_M, *(float(norms(np.ptp(points, axis=0))) / COARSE_CELLS for points in (moving, fixed)))
    middle = Pose.at(moving.mean(axis=0))  # the search turns the new map about this
    sample = middle.inverse().apply(moving[:: math.ceil(len(moving) / MOST_POINTS)])
    (field := LikelihoodField(fixed, cell_m)).add(fixed, blur_cells=1.2)
    reach = np.append(np.ptp(fixed, axis=0) / 2 + norms(sample).max(), math.pi)
    scores = field.search(sample, Pose.at((fixed.min(axis=0) + fixed.max(axis=0)) / 2), reach, SEARCH_POINTS)
    guesses = scores.peaks(CANDIDATES, scores.fit.max() / 2, 4 * cell_m, 0.1)
    icp = Icp(Cloud.of_points(fixed), tuple(np.geomspace(cell_m, FITS_M / 2, 6).tolist()), FITS_M)
    matches = (icp.align(Cloud.of_points(sample), guess) for guess in guesses)
    fits = [(match.paired / len(sample), match.pose) for match in matches]
    share, best = max(fits)
    rivals = [s for s, pose in fits if norms(pose.apply(sample) - best.apply(sample)).mean() > ELSEWHERE_M]
    fits_well = share * max(1, len(moving) / len(fixed)) >= LEAST_FIT
    is_clear = max(rivals, default=0) < RIVAL_SHARE * share
    return best.compose(middle.inverse()) if fits_well and is_clear else None
