"""Finding the parts of a scan that are the size of a person."""

import math

import numpy as np

from courier.core.geometry import Array
from courier.core.kernels import kernel

GAP_M = 0.22  # between the returns of two things, on top of the spacing of the beams
NOTCH_M = 0.07  # how deep the dip between two people must be
LONGEST_GROUP_M = 4.0


@kernel
def detect(points: Array, origin: Array, radius_m: float) -> tuple[Array, Array]:
    """Centres of person-sized things among returns in beam order, and each return's index into them, or −1.

    Poles are among them too: only motion tells a person from a pole.
    """
    labels, centres, found = np.full(len(points), -1), np.empty((len(points), 2)), 0
    order, runs = pieces(points, origin, radius_m)
    for first, end in runs:
        run = points[order[first:end]]
        if _width_m(run) < 2.8 * radius_m and len(run) > 1:
            centres[found] = _centre(run, origin, radius_m)
            labels[order[first:end]] = found
            found += 1
    return centres[:found], labels


@kernel
def pieces(points: Array, origin: Array, radius_m: float) -> tuple[Array, Array]:
    """Cut returns at gaps, and between people of this radius. Gives an order for them, and rows that slice it."""
    count = len(points)
    cut, found = np.empty((count, 2), np.int64), 0
    gaps = [i for i in range(count) if _is_gap(points[i - 1], points[i], origin)]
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
def _is_gap(a: Array, b: Array, origin: Array) -> bool:
    return _distance(a, b) > GAP_M + 0.015 * _distance(a, origin)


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


@kernel
def _centre(run: Array, origin: Array, radius_m: float) -> Array:
    """The centre of the circle of this radius that best fits the returns, even if part of it is hidden."""
    mean = run.sum(axis=0) / len(run)
    centre = mean + (mean - origin) * 0.75 * radius_m / _distance(mean, origin)
    for _ in range(6):
        pull = np.zeros(2)
        for point in run:
            pull += (point - centre) * (1 - radius_m / (_distance(point, centre) + 1e-9))
        centre += 1.4 * pull / len(run)
    return centre
