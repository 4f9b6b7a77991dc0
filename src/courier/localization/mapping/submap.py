"""A few neighbouring keyframes as one small map, and matching a scan to it.

A correlative search (Olson, 2009) finds the right place to within a cell, and point-to-line ICP does the rest.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from courier.geometry import Array, Pose, norms, wrap
from courier.kernels import kernel, vector_kernel
from courier.localization.mapping.cloud import LONE_WEIGHT, Cloud
from courier.localization.mapping.keyframe import Keyframe

SPACING_M = 0.1
PAIRING_M = 0.35
POINT_NOISE_M = 0.05
TOLERANCES_M, ITERATIONS = (0.2, 0.1, 0.05), 4  # ICP grows stricter, and takes at most so many steps at each
SLIDE_SHARE = 0.01  # noisy normals alone put this share of a straight wall's information along it
PRIOR_SIGMAS = 3.0  # the prior gives way beyond this, as it must when a wheel slips
SEARCH_POINTS = 150
FULL_MARK, UNSEEN_MARK = 100, 30  # what a point scores on a surface, and where nothing is known; in free space it is 0


class Match(NamedTuple):
    pose: Pose
    information: Array  # 3×3, in the frame of `pose`, from the scan alone. Along a corridor it is singular
    overlap: float  # the share of the scan that lies on the map's surfaces
    conflict: float  # and the share that lies in its free space


class Scores(NamedTuple):
    """How well a scan fits at each pose of a lattice, from 0 to 1, indexed [yaw, y, x]."""

    fit: Array
    yaws: Array
    ys: Array
    xs: Array

    def best(self, values: Array) -> Pose:
        """The pose at which `values`, shaped like `fit`, is highest."""
        yaw, y, x = np.unravel_index(np.argmax(values), values.shape)
        return Pose(float(self.xs[x]), float(self.ys[y]), wrap(float(self.yaws[yaw])))

    def squared_distances(self, pose: Pose, unit_m: float, unit_rad: float) -> Array:
        """Of every pose of the lattice from `pose`."""
        plane = (np.square(self.ys - pose.y)[:, None] + np.square(self.xs - pose.x)) / unit_m**2
        turns = (self.yaws - pose.yaw + math.pi) % math.tau - math.pi
        return plane.astype(np.float32) + np.square(turns / unit_rad).astype(np.float32)[:, None, None]


class Submap:
    """It lies in the tracker's frame. `cell_m` is the step of its search."""

    def __init__(self, keyframes: Sequence[Keyframe], cell_m: float) -> None:
        cloud = Cloud.joined(keyframe.steady.placed(keyframe.pose) for keyframe in keyframes).thinned(SPACING_M)
        around = np.vstack((cloud.points, keyframes[0].pose.xy))
        self._corner, self._cell_m = around.min(axis=0) - 1.0, cell_m
        extent_m = around.max(axis=0) + 1.0 - self._corner

        columns, rows = (extent_m / PAIRING_M).astype(int) + 1
        buckets = ((cloud.points - self._corner) / PAIRING_M).astype(int) @ (1, columns)
        order = np.argsort(buckets, kind="stable")
        self._cloud = Cloud(cloud.points[order] - self._corner, cloud.normals[order])
        self._starts = np.cumsum(np.bincount(buckets + 1, minlength=rows * columns + 1))[:-1].reshape(rows, columns)

        self._marks = np.full((extent_m[::-1] / cell_m).astype(int) + 1, UNSEEN_MARK, np.uint8)
        for keyframe in keyframes[::-1]:
            cv2.fillPoly(self._marks, [self._cells(keyframe.pose.apply(keyframe.outline)).astype(np.int32)], 0)
        _mark_surfaces(self._marks, self._cloud.points / cell_m)

    def search(self, cloud: Cloud, centre: Pose, reach_m: float, reach_rad: float) -> Scores:
        """Score every pose within reach of `centre`. The cloud must not be empty."""
        some = cloud.only(np.arange(0, len(cloud.points), math.ceil(len(cloud.points) / SEARCH_POINTS)))
        step_rad = self._cell_m / min(max(np.sort(norms(some.points))[len(some.points) * 4 // 5], 3.0), 15.0)
        shifts, turns = math.ceil(reach_m / self._cell_m), math.ceil(reach_rad / step_rad)
        yaws = centre.yaw + step_rad * np.arange(-turns, turns + 1)
        turned = np.exp(1j * yaws)[:, None, None] * some.points.view(complex)
        weights = np.rint(some.weights / LONE_WEIGHT).astype(np.int32)
        totals = _correlate(self._marks, self._cells(turned.view(float) + centre.xy), weights, shifts)
        fit = (totals / np.float32(weights.sum()) + UNSEEN_MARK).astype(np.float32) / FULL_MARK
        offsets = self._cell_m * np.arange(-shifts, shifts + 1)
        return Scores(fit, yaws, centre.y + offsets, centre.x + offsets)

    def align(self, cloud: Cloud, start: Pose, prior: Pose, covariance: Array) -> Match:
        """ICP from `start`. What the scan leaves open is settled by `prior`, whose covariance is in its own frame."""
        pose, axes = np.array(start), rotation(prior.yaw)
        belief = axes @ np.linalg.inv(covariance) @ axes.T
        for tolerance_m in TOLERANCES_M:
            for _ in range(ITERATIONS):
                information, gradient, paired = self._linearize(cloud, Pose(*pose.tolist()), tolerance_m)
                off = pose - prior
                off[2] = wrap(off[2])
                pull = belief / (1 + off @ belief @ off / PRIOR_SIGMAS**2)
                step = np.linalg.solve(information + pull, gradient + pull @ off)
                pose -= step
                if math.hypot(step[0], step[1], 5 * step[2]) < tolerance_m / 10:
                    break
        found = Pose(float(pose[0]), float(pose[1]), wrap(float(pose[2])))
        axes = rotation(found.yaw)
        count = max(1, len(cloud.points))
        return Match(found, axes.T @ information @ axes, paired / count, self._in_free_space(cloud, found) / count)

    def information(self, cloud: Cloud, pose: Pose) -> Array:
        """What the cloud would tell in a `Match` at this pose."""
        return rotation(-pose.yaw) @ self._linearize(cloud, pose, TOLERANCES_M[-1])[0] @ rotation(pose.yaw)

    def _linearize(self, cloud: Cloud, pose: Pose, tolerance_m: float) -> tuple[Array, Array, int]:
        x, y = pose.x - self._corner[0], pose.y - self._corner[1]
        sums, paired = _normal_equations(*cloud, x, y, pose.yaw, *self._cloud, self._starts, tolerance_m)
        return *_without_slide(sums[:3, :3], sums[:3, 3]), paired

    def _in_free_space(self, cloud: Cloud, pose: Pose) -> int:
        cells = self._cells(pose.apply(cloud.points))
        column, row = cells[((cells >= 0) & (cells < self._marks.shape[::-1])).all(axis=1)].T
        return int(np.count_nonzero(self._marks[row, column] < UNSEEN_MARK / 2))

    def _cells(self, points: Array) -> Array:
        return np.floor((points - self._corner) / self._cell_m).astype(np.int64)


def rotation(yaw: float) -> Array:
    """Takes a small (x, y, yaw) from a frame with that heading to its parent."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array(((cos, -sin, 0.0), (sin, cos, 0.0), (0.0, 0.0, 1.0)))


def _without_slide(information: Array, gradient: Array) -> tuple[Array, Array]:
    """Take out what a scan only seems to say about sliding along a corridor, or along one straight wall."""
    (xx, xy), (_, yy) = information[:2, :2].tolist()
    weakest = (xx + yy) / 2 - math.hypot((xx - yy) / 2, xy)
    if weakest <= 1e-9:
        return information, gradient
    across = math.atan2(2 * xy, xx - yy) / 2
    along = np.array((-math.sin(across), math.cos(across), 0.0))
    shared, false_share = information @ along, min(1.0, SLIDE_SHARE * (xx + yy) / weakest)
    leak = false_share / weakest * shared
    return information - leak[:, None] * shared, gradient - leak * (along @ gradient)


@kernel
def _mark_surfaces(marks: Array, points: Array) -> None:
    """Raise the marks in a bell round each point, which is given in cells."""
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1]
        for row in range(int(y) - 2, int(y) + 3):
            for column in range(int(x) - 2, int(x) + 3):
                mark = FULL_MARK * math.exp(-((column + 0.5 - x) ** 2 + (row + 0.5 - y) ** 2) / 2)
                marks[row, column] = max(marks[row, column], int(mark))


@vector_kernel
def _correlate(marks: Array, cells: Array, weights: Array, shifts: int) -> Array:
    """The weighted sum of the marks under `cells` [yaw, point], above those of unseen space, for every shift."""
    side = 2 * shifts + 1
    totals = np.zeros((len(cells), side, side), np.int32)
    for yaw in range(len(cells)):
        for point in range(len(weights)):
            left, bottom, weight = cells[yaw, point, 0] - shifts, cells[yaw, point, 1] - shifts, weights[point]
            first, last = max(0, -left), min(side, marks.shape[1] - left)
            for row in range(max(0, -bottom), min(side, marks.shape[0] - bottom)):
                for column in range(first, last):  # unsigned, or each index would be checked for counting from the end
                    mark = marks[np.uint64(bottom + row), np.uint64(left + column)]
                    totals[yaw, np.uint64(row), np.uint64(column)] += np.int32(weight * np.int32(mark - UNSEEN_MARK))
    return totals


@kernel
def _normal_equations(
    points: Array,
    normals: Array,
    x: float,
    y: float,
    yaw: float,
    targets: Array,
    target_normals: Array,
    starts: Array,
    tolerance_m: float,
) -> tuple[Array, int]:
    """The 4×4 weighted sum of rᵀr over rows r = (Jacobian, error), and how many points lie on their target."""
    sums, row, paired = np.zeros((4, 4)), np.empty(4), 0
    cos, sin = math.cos(yaw), math.sin(yaw)
    for i in range(len(points)):
        arm_x, arm_y = cos * points[i, 0] - sin * points[i, 1], sin * points[i, 0] + cos * points[i, 1]
        facing = cos * normals[i, 0] - sin * normals[i, 1], sin * normals[i, 0] + cos * normals[i, 1]
        j = _nearest(x + arm_x, y + arm_y, facing, targets, target_normals, starts)
        if j < 0:
            continue
        dx, dy = x + arm_x - targets[j, 0], y + arm_y - targets[j, 1]
        nx, ny = target_normals[j, 0], target_normals[j, 1]
        if nx == 0 and ny == 0:
            nx, ny = facing
        on_line = nx != 0 or ny != 0
        off_m = abs(nx * dx + ny * dy) if on_line else math.hypot(dx, dy)
        paired += off_m < 2 * tolerance_m
        weight = (1.0 if on_line else LONE_WEIGHT) / POINT_NOISE_M**2 / (1 + (off_m / tolerance_m / 2) ** 2) ** 2
        for axis in range(1 if on_line else 2):
            if not on_line:
                nx, ny = 1.0 - axis, float(axis)
            row[0], row[1], row[2], row[3] = nx, ny, arm_x * ny - arm_y * nx, nx * dx + ny * dy
            for a in range(4):
                for b in range(4):
                    sums[a, b] += weight * row[a] * row[b]
    return sums, paired


@kernel
def _nearest(x: float, y: float, facing: tuple[float, float], targets: Array, normals: Array, starts: Array) -> int:
    """The nearest target within reach that does not face another way, or −1. `starts` says where each bucket begins."""
    column, row = int(x / PAIRING_M), int(y / PAIRING_M)
    nearest, least = -1, PAIRING_M**2
    if 1 <= column < starts.shape[1] - 2 and 1 <= row < starts.shape[0] - 1:
        for near_row in range(row - 1, row + 2):
            for j in range(starts[near_row, column - 1], starts[near_row, column + 2]):
                squared = (targets[j, 0] - x) ** 2 + (targets[j, 1] - y) ** 2
                agreement = facing[0] * normals[j, 0] + facing[1] * normals[j, 1]  # zero if either is on no line
                if squared < least and (agreement == 0 or agreement > 0.7):
                    nearest, least = j, squared
    return nearest
