"""Lidar returns as points on surfaces."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from courier.core.geometry import Array, Pose, norms
from courier.core.kernels import kernel

LINE_REACH_M = 0.22  # a line is fitted this far to each side of a return, which is wider than a person
LINE_NOISE_M = 0.035
LONE_WEIGHT = 0.25  # a return that is on no line may well be a person
APART_M, GROUP_M = 0.5, 1.8  # what stands this free and is this small may be people


class Cloud(NamedTuple):
    """Points, each with the unit normal that faces the lidar, or with a zero one if it lies on no line."""

    points: Array
    normals: Array

    @classmethod
    def of_returns(cls, points: Array, origin: Array) -> "Cloud":
        """From returns in the order of their beams. Those on a line are moved onto it, which takes out their noise."""
        return cls(*_fit_lines(points, origin))

    @classmethod
    def of_points(cls, points: Array) -> "Cloud":
        return cls(np.ascontiguousarray(points), np.zeros((len(points), 2)))

    @classmethod
    def joined(cls, clouds: Iterable["Cloud"]) -> "Cloud":
        return cls(*map(np.concatenate, zip(*clouds, strict=True)))

    @property
    def weights(self) -> Array:
        return np.where(self.normals.any(axis=1), 1.0, LONE_WEIGHT)

    def placed(self, pose: Pose) -> "Cloud":
        return Cloud(pose.apply(self.points), pose.rotate(self.normals))

    def only(self, chosen: Array) -> "Cloud":
        return Cloud(self.points[chosen], self.normals[chosen])

    def lines(self) -> "Cloud":
        """The points on straight surfaces. People are not."""
        return self.only(norms(self.normals) > 0)

    def thinned(self, cell_m: float) -> "Cloud":
        """One mean point for each cell and each way of facing, so that the two sides of a thin wall stay apart."""
        column, row = np.floor(self.points / cell_m).astype(np.int64).T
        quadrant = np.rint(np.arctan2(self.normals[:, 1], self.normals[:, 0]) / (math.pi / 2)).astype(np.int64) % 4
        facing = np.where(self.normals.any(axis=1), quadrant, 4)
        _, group, counts = np.unique((row << 32) + 8 * column + facing, return_inverse=True, return_counts=True)
        x, y, nx, ny = (np.bincount(group, values) / counts for values in (*self.points.T, *self.normals.T))
        return Cloud(np.column_stack((x, y)), np.column_stack((nx, ny)) / np.hypot(nx, ny).clip(min=1e-9)[:, None])


def is_structure(points: Array) -> Array:
    """Which returns, in the order of their beams, belong to something that is too large to be a few people."""
    if not len(points):
        return np.zeros(0, bool)
    starts = np.append(0, np.flatnonzero(norms(np.diff(points, axis=0)) > APART_M) + 1)
    sizes_m = norms(np.maximum.reduceat(points, starts) - np.minimum.reduceat(points, starts))
    return np.repeat(sizes_m > GROUP_M, np.append(starts[1:], len(points)) - starts)


@kernel
def _fit_lines(points: Array, origin: Array) -> tuple[Array, Array]:
    fitted, normals = np.empty((len(points), 2)), np.zeros((len(points), 2))
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1]
        fitted[i, 0], fitted[i, 1] = x, y
        gap_m = 0.15 + 0.12 * math.hypot(x - origin[0], y - origin[1])  # beams spread out along a distant wall
        # Near a corner or an edge, the line runs to one side only.
        for back, ahead in ((1.0, 1.0), (2.0, 0.0), (0.0, 2.0)):
            first, last = _run_end(points, i, -1, back, gap_m), _run_end(points, i, 1, ahead, gap_m)
            span_m = math.hypot(points[last, 0] - points[first, 0], points[last, 1] - points[first, 1])
            if last - first < 2 or span_m < 2 * LINE_REACH_M:
                continue
            nx, ny, offset, noise_m = _line(points, first, last)
            if noise_m < LINE_NOISE_M:
                off_m = nx * x + ny * y - offset
                side = 1.0 if nx * origin[0] + ny * origin[1] > offset else -1.0
                fitted[i, 0], fitted[i, 1] = x - off_m * nx, y - off_m * ny
                normals[i, 0], normals[i, 1] = side * nx, side * ny
                break
    return fitted, normals


@kernel
def _run_end(points: Array, start: int, step: int, reaches: float, gap_m: float) -> int:
    """The first point that many reaches from `start`, or the last one before a gap."""
    end = start
    while 0 <= end + step < len(points):
        away_m = math.hypot(points[end, 0] - points[start, 0], points[end, 1] - points[start, 1])
        next_m = math.hypot(points[end + step, 0] - points[end, 0], points[end + step, 1] - points[end, 1])
        if (away_m >= reaches * LINE_REACH_M and abs(end - start) >= reaches) or next_m > gap_m:
            break
        end += step
    return end


@kernel
def _line(points: Array, first: int, last: int) -> tuple[float, float, float, float]:
    """The best line through a run of points, as normal · point = offset, and their RMS distance from it."""
    count = last - first + 1
    x = y = xx = xy = yy = 0.0
    for i in range(first, last + 1):
        a, b = points[i, 0], points[i, 1]
        x, y, xx, xy, yy = x + a, y + b, xx + a * a, xy + a * b, yy + b * b
    x, y = x / count, y / count
    xx, xy, yy = xx / count - x * x, xy / count - x * y, yy / count - y * y
    along = math.atan2(2 * xy, xx - yy) / 2
    nx, ny = -math.sin(along), math.cos(along)
    variance = (xx + yy) / 2 - math.hypot((xx - yy) / 2, xy)
    return nx, ny, nx * x + ny * y, math.sqrt(max(variance, 0.0) * count / (count - 2))
