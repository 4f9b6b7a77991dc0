"""Finding legs in a scan, and the ways in which they may pair up into people (after Leigh and others, 2015)."""

import math
from typing import NamedTuple

import numpy as np

from courier.core.geometry import Array, norms
from courier.core.kernels import kernel
from courier.core.visibility import View

GAP_M = 0.12  # between the returns of two things, on top of the spacing of the beams
NOTCH_M = 0.07  # how deep the dip between two people must be
LONGEST_GROUP_M = 4.0
THINNEST_M, LEG_M, WIDEST_M = 0.04, 0.24, 0.68  # what is wider than a leg is both legs, a coat or a trunk
STRIDE_M = 0.75  # the furthest apart that one person's legs are
# How far a person's centre is from where it seems to be: between both legs, behind one wide cluster, or at one leg.
PAIR_NOISE_M, WHOLE_NOISE_M, LEG_NOISE_M = 0.04, 0.06, 0.15


class Clusters(NamedTuple):
    """Small things in a scan, in the base frame."""

    centres: Array
    widths_m: Array
    labels: Array  # for each return, its cluster or −1


class Candidates(NamedTuple):
    """The ways to explain clusters as a person. Those that share a cluster exclude each other."""

    parts: Array  # (N, 2): its two clusters, or the same one twice
    noise_m: Array


def find_clusters(view: View, radius_m: float) -> Clusters:
    """Poles are among them too: the tracker tells which are people."""
    return Clusters(*_clusters(view.points, view.origin, radius_m, abs(view.bearing_step)))


def pair_legs(clusters: Clusters) -> Candidates:
    """Each cluster alone, and each two legs that are within a stride."""
    is_leg, apart_m = clusters.widths_m < LEG_M, norms(clusters.centres[:, None] - clusters.centres)
    pairs = np.argwhere(np.tril(is_leg[:, None] & is_leg & (apart_m < STRIDE_M), -1))
    alone = np.arange(len(is_leg)).repeat(2).reshape(-1, 2)
    noise_m = np.where(is_leg, LEG_NOISE_M, WHOLE_NOISE_M), np.full(len(pairs), PAIR_NOISE_M)
    return Candidates(np.concatenate((alone, pairs)), np.concatenate(noise_m))


@kernel
def _clusters(points: Array, origin: Array, radius_m: float, beam_rad: float) -> tuple[Array, Array, Array]:
    labels, centres, widths_m = np.full(len(points), -1), np.empty((len(points), 2)), np.empty(len(points))
    (order, runs), found = pieces(points, origin, radius_m, GAP_M, beam_rad), 0
    for first, end in runs:
        run = points[order[first:end]]
        mean = run.sum(axis=0) / len(run)
        range_m = _distance(mean, origin) + 1e-9
        # Across the beams, since noise along them would make a leg look wide.
        across = (
            (run[:, 0] - mean[0]) * (origin[1] - mean[1]) - (run[:, 1] - mean[1]) * (origin[0] - mean[0])
        ) / range_m
        width_m = np.ptp(across) + beam_rad * range_m
        if width_m > THINNEST_M and _width_m(run) < WIDEST_M:
            centres[found] = mean + (mean - origin) * 0.35 * min(width_m, 2 * radius_m) / range_m  # behind its face
            widths_m[found], labels[order[first:end]] = width_m - beam_rad * range_m / 2, found
            found += 1
    return centres[:found], widths_m[:found], labels


@kernel
def pieces(points: Array, origin: Array, radius_m: float, gap_m: float, beam_rad: float) -> tuple[Array, Array]:
    """Cut returns at gaps, and between people of this radius. Gives an order for them, and rows that slice it."""
    count = len(points)
    cut, found = np.empty((count, 2), np.int64), 0
    gaps = [i for i in range(count) if _is_gap(points[i - 1], points[i], origin, gap_m, beam_rad)]
    if count == 0:
        return np.arange(count), cut
    if not gaps:  # one lone thing, or a wall all round: its two ends are neighbours
        gaps.append(0)
    order = (np.arange(count) + gaps[0]) % count  # start at a gap, so that nothing straddles the seam of the scan
    ring = points[order]
    ends = [gap - gaps[0] for gap in gaps] + [count]
    runs = [(ends[i], ends[i + 1]) for i in range(len(gaps))]
    while runs:
        first, end = runs.pop()
        notch = _notch(ring[first:end], origin) if 2.1 * radius_m < _width_m(ring[first:end]) < LONGEST_GROUP_M else 0
        if notch:
            runs.extend([(first, first + notch), (first + notch, end)])
        else:
            cut[found, 0], cut[found, 1] = first, end
            found += 1
    return order, cut[:found]


@kernel
def _width_m(run: Array) -> float:
    return max(_distance(run[0], run[-1]), _distance(run[0], run[len(run) // 2]))


@kernel
def _distance(a: Array, b: Array) -> float:
    return math.hypot(a[0] - b[0], a[1] - b[1])


@kernel
def _is_gap(a: Array, b: Array, origin: Array, gap_m: float, beam_rad: float) -> bool:
    return _distance(a, b) > gap_m + beam_rad * _distance(a, origin)


@kernel
def _notch(run: Array, origin: Array) -> int:
    """Where a run of returns dips away from the lidar, as it does between two people side by side; 0 if nowhere."""
    ranges = np.hypot(run[:, 0] - origin[0], run[:, 1] - origin[1])
    best, deepest = 0, NOTCH_M
    for i in range(1, len(run) - 1):
        before = after = i
        while before > 0 and (before == i or _distance(run[before], run[i]) < 0.25):
            before -= 1
        while after < len(run) - 1 and (after == i or _distance(run[after], run[i]) < 0.25):
            after += 1
        side_x, side_y = run[after, 0] - run[before, 0], run[after, 1] - run[before, 1]
        off = side_x * (run[i, 1] - run[before, 1]) - side_y * (run[i, 0] - run[before, 0])
        lidar = side_x * (origin[1] - run[before, 1]) - side_y * (origin[0] - run[before, 0])
        depth = -off * np.sign(lidar) / (math.hypot(side_x, side_y) + 1e-9)
        if depth > deepest:
            best, deepest = i + (ranges[i - 1] > ranges[i + 1]), depth
    return best
