"""Finding where a new map of a site lies on an older one, by their walls."""

import math

import numpy as np
from scipy import fft, ndimage
from scipy.spatial import KDTree

from courier.geometry import Array, Pose, norms
from courier.world.model import Level
from courier.world.overlay import fitted
from courier.world.shapes import outline_edges

SPACING_M = 0.1
MOST_POINTS = 3000
COARSE_CELLS, HEADINGS = 128, 180  # across a map, and round the circle
PEAKS, CANDIDATES = 2, 24  # for each heading, and in all
FITS_M = 0.15
LEAST_FIT = 0.4  # of the smaller map's walls
RIVAL_SHARE, ELSEWHERE_M = 0.85, 1.0


def registered(new: Level, old: Level) -> Pose | None:
    """The pose of the new map's frame in the old one's. None if no pose fits, or if two fit about equally."""
    moving, fixed = (outline_edges(level.solids.shapes, SPACING_M)[:, 0] for level in (new, old))
    if min(len(moving), len(fixed)) < 10:
        return None
    cell_m = max(FITS_M, *(float(norms(np.ptp(points, axis=0))) / COARSE_CELLS for points in (moving, fixed)))
    sample, tree = moving[:: math.ceil(len(moving) / MOST_POINTS)], KDTree(fixed)
    fits = [_refined(guess, sample, tree, 3 * cell_m) for guess in _guesses(moving, fixed, cell_m)]
    share, best = max(fits)
    rivals = [s for s, pose in fits if norms(pose.apply(sample) - best.apply(sample)).mean() > ELSEWHERE_M]
    fits_well = share * max(1, len(moving) / len(fixed)) >= LEAST_FIT
    return best if fits_well and max(rivals, default=0) < RIVAL_SHARE * share else None


def _guesses(moving: Array, fixed: Array, cell_m: float) -> list[Pose]:
    """The best peaks of the cross-correlation of the two, over all shifts and headings."""
    size = 3 * COARSE_CELLS  # so that no shift wraps round

    def picture(points: Array) -> Array:
        image = np.zeros((size, size), np.float32)
        image[tuple(((points - points.min(axis=0)) / cell_m).astype(int).T)] = 1
        return image

    target, peaks = fft.rfft2(np.exp(-0.5 * (ndimage.distance_transform_edt(1 - picture(fixed)) / 1.2) ** 2)), []
    for yaw in np.linspace(-np.pi, np.pi, HEADINGS, endpoint=False):
        turned = Pose(yaw=yaw).rotate(moving)
        image = picture(turned)
        scores = fft.irfft2(target * fft.rfft2(image).conj()) / image.sum()
        for _ in range(PEAKS):
            peak = np.array(np.unravel_index(scores.argmax(), scores.shape))
            shift = ((peak + size // 2) % size - size // 2) * cell_m
            peaks.append((scores.max(), Pose.at(fixed.min(axis=0) + shift - turned.min(axis=0), yaw)))
            scores[np.ix_(*((peak[:, None] + np.arange(-4, 5)) % size))] = 0
    return [pose for _, pose in sorted(peaks, reverse=True)[:CANDIDATES]]


def _refined(pose: Pose, points: Array, tree: KDTree, reach_m: float) -> tuple[float, Pose]:
    """Iterative closest points with a shrinking reach. Also the share of the points that end on a wall."""
    for within_m in np.geomspace(reach_m, FITS_M, 20):
        gaps, nearest = tree.query(pose.apply(points), distance_upper_bound=within_m)
        if not (close := np.isfinite(gaps)).any():
            break
        pose = fitted(points[close], tree.data[nearest[close]])
    return float(close.mean()), pose
