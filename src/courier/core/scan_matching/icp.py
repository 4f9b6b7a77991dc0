"""Iterative closest points: point to line where a normal is known, and point to point where none is."""

import math
from typing import NamedTuple

import numpy as np

from courier.core.geometry import Array, Pose, wrap
from courier.core.kernels import kernel
from courier.core.scan_matching.cloud import LONE_WEIGHT, Cloud

ITERATIONS = 4  # at most, for each tolerance
SLIDE_SHARE = 0.01  # noisy normals alone put this share of a straight wall's information along it
PRIOR_SIGMAS = 3.0  # the prior gives way beyond this, as it must when a wheel slips
LOOSE = np.eye(3)  # a prior that only holds what the scan leaves free


class Match(NamedTuple):
    pose: Pose
    information: Array  # 3×3, in the target's frame, from the scan alone. Along a corridor it is singular
    paired: int  # how many of the scan's points lie on the target


class Icp:
    """Aligns scans with one target. It grows stricter by `tolerances_m`: a point that is further off counts little.

    A face of the target that is misplaced by `face_error_m` misleads all its points alike, so together they are worth
    little more than one. `faces` has a small whole number for each point of the target.
    """

    def __init__(
        self,
        target: Cloud,
        tolerances_m: tuple[float, ...],
        noise_m: float,
        reach_m: float = math.inf,
        faces: Array | None = None,
        face_error_m: float = 0.0,
    ) -> None:
        self._tolerances_m, self._variances = tolerances_m, (noise_m**2, face_error_m**2)
        self._bucket_m = min(reach_m, _pairing_m(tolerances_m[0]))
        around = target.points if len(target.points) else np.zeros((1, 2))
        self._corner = around.min(axis=0) - 2.5 * self._bucket_m
        columns, rows = (np.ptp(around, axis=0) / self._bucket_m).astype(int) + 7
        buckets = ((target.points - self._corner) / self._bucket_m).astype(int) @ (1, columns)
        order = np.argsort(buckets, kind="stable")
        self._target = Cloud(target.points[order] - self._corner, target.normals[order])
        self._faces = np.zeros(len(order), np.int64) if faces is None else faces[order]
        self._starts = np.cumsum(np.bincount(buckets + 1, minlength=rows * columns + 1))[:-1].reshape(rows, columns)

    def align(self, cloud: Cloud, start: Pose, covariance: Array = LOOSE, prior: Pose | None = None) -> Match:
        """What the scan leaves open is settled by `prior`, or else by `start`, with this covariance."""
        pose, belief = np.array(start, float), np.linalg.inv(covariance)
        for tolerance_m in self._tolerances_m:
            for _ in range(ITERATIONS):
                information, gradient, paired = self._linearize(cloud, Pose(*pose.tolist()), tolerance_m)
                off = pose - (prior or start)
                off[2] = wrap(off[2])
                pull = belief / (1 + off @ belief @ off / PRIOR_SIGMAS**2)
                step = np.linalg.solve(information + pull, gradient + pull @ off)
                pose -= step
                if math.hypot(step[0], step[1], 5 * step[2]) < tolerance_m / 10:
                    break
        return Match(Pose.at(pose, wrap(pose[2])), information, paired)

    def information(self, cloud: Cloud, pose: Pose) -> Array:
        """What the cloud would tell in a `Match` at this pose."""
        return self._linearize(cloud, pose, self._tolerances_m[-1])[0]

    def _linearize(self, cloud: Cloud, pose: Pose, tolerance_m: float) -> tuple[Array, Array, int]:
        local = pose.x - self._corner[0], pose.y - self._corner[1], float(pose.yaw)
        grid = self._starts, self._bucket_m, min(self._bucket_m, _pairing_m(tolerance_m))
        sums, paired = _normal_equations(*cloud, local, *self._target, self._faces, grid, tolerance_m, *self._variances)
        return *_without_slide(sums[:3, :3], sums[:3, 3]), paired


def _pairing_m(tolerance_m: float) -> float:
    """How far a point's partner may be. It may lie further along the line than across it."""
    return 0.2 + 3 * tolerance_m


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
def _normal_equations(
    points: Array,
    normals: Array,
    pose: tuple[float, float, float],
    targets: Array,
    target_normals: Array,
    faces: Array,
    grid: tuple[Array, float, float],
    tolerance_m: float,
    point_variance: float,
    face_variance: float,
) -> tuple[Array, int]:
    """The 4×4 weighted sum of rᵀr over rows r = (Jacobian, error), and how many points lie on their target."""
    (x, y, yaw), partners, last_face = pose, np.empty(len(points), np.int64), 0
    cos, sin = math.cos(yaw), math.sin(yaw)
    for i in range(len(points)):
        arm_x, arm_y = cos * points[i, 0] - sin * points[i, 1], sin * points[i, 0] + cos * points[i, 1]
        facing = cos * normals[i, 0] - sin * normals[i, 1], sin * normals[i, 0] + cos * normals[i, 1]
        partners[i] = j = _nearest(x + arm_x, y + arm_y, facing, targets, target_normals, grid)
        last_face = max(last_face, faces[j]) if j >= 0 else last_face
    on_face = np.zeros(last_face + 1)
    for j in partners:
        if j >= 0:
            on_face[faces[j]] += 1

    sums, row, paired = np.zeros((4, 4)), np.empty(4), 0
    for i, j in enumerate(partners):
        if j < 0:
            continue
        arm_x, arm_y = cos * points[i, 0] - sin * points[i, 1], sin * points[i, 0] + cos * points[i, 1]
        dx, dy = x + arm_x - targets[j, 0], y + arm_y - targets[j, 1]
        nx, ny = target_normals[j, 0], target_normals[j, 1]
        if nx == 0 and ny == 0:
            nx, ny = cos * normals[i, 0] - sin * normals[i, 1], sin * normals[i, 0] + cos * normals[i, 1]
        on_line = nx != 0 or ny != 0
        off_m = abs(nx * dx + ny * dy) if on_line else math.hypot(dx, dy)
        paired += off_m < 2 * tolerance_m
        trust = (1.0 if on_line else LONE_WEIGHT) / (1 + (off_m / tolerance_m / 2) ** 2) ** 2  # Geman-McClure
        weight = trust / (point_variance + on_face[faces[j]] * face_variance)
        for axis in range(1 if on_line else 2):
            if not on_line:
                nx, ny = 1.0 - axis, float(axis)
            row[0], row[1], row[2], row[3] = nx, ny, arm_x * ny - arm_y * nx, nx * dx + ny * dy
            for a in range(4):
                for b in range(4):
                    sums[a, b] += weight * row[a] * row[b]
    return sums, paired


@kernel
def _nearest(
    x: float, y: float, facing: tuple[float, float], targets: Array, normals: Array, grid: tuple[Array, float, float]
) -> int:
    """The nearest target within reach that does not face another way, or −1. `starts` says where each bucket begins."""
    starts, bucket_m, reach_m = grid
    column, row = int(x / bucket_m), int(y / bucket_m)
    nearest, least = -1, reach_m**2
    if 1 <= column < starts.shape[1] - 2 and 1 <= row < starts.shape[0] - 1:
        for near_row in range(row - 1, row + 2):
            for j in range(starts[near_row, column - 1], starts[near_row, column + 2]):
                squared = (targets[j, 0] - x) ** 2 + (targets[j, 1] - y) ** 2
                agreement = facing[0] * normals[j, 0] + facing[1] * normals[j, 1]  # zero if either is on no line
                if squared < least and (agreement == 0 or agreement > 0.7):
                    nearest, least = j, squared
    return nearest
