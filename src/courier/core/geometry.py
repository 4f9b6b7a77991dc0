"""Planar poses and polylines. Lengths are in metres, angles in radians, and points are (N, 2) arrays."""

import cmath
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Point = tuple[float, float]


def wrap(angle: float) -> float:
    """The same direction, within ±π."""
    return (angle + math.pi) % math.tau - math.pi


def _as_complex(points: Array) -> Array:
    """The same memory as x + iy. NumPy turns and shifts these several times faster than rows of two."""
    return np.ascontiguousarray(points, float).view(complex)


class Pose(NamedTuple):
    """A position and heading, and so also the transform from the posed frame to its parent."""

    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0

    @classmethod
    def at(cls, xy: Array, yaw: float = 0.0) -> "Pose":
        return cls(float(xy[0]), float(xy[1]), float(yaw))

    @property
    def xy(self) -> Array:
        return np.array((self.x, self.y))

    def compose(self, local: "Pose") -> "Pose":
        """`local`, given in this pose's frame, in the parent frame."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        x, y = cos * local.x - sin * local.y, sin * local.x + cos * local.y
        return Pose(self.x + x, self.y + y, wrap(self.yaw + local.yaw))

    def inverse(self) -> "Pose":
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return Pose(-cos * self.x - sin * self.y, sin * self.x - cos * self.y, -self.yaw)

    def to(self, other: "Pose") -> "Pose":
        """`other` as seen from this pose."""
        cos, sin, dx, dy = math.cos(self.yaw), math.sin(self.yaw), other.x - self.x, other.y - self.y
        return Pose(cos * dx + sin * dy, cos * dy - sin * dx, wrap(other.yaw - self.yaw))

    def rotate(self, vectors: Array) -> Array:
        """Directions given in this pose's frame, in the parent frame."""
        return (_as_complex(vectors) * cmath.rect(1.0, self.yaw)).view(float)

    def apply(self, points: Array) -> Array:
        """Points given in this pose's frame, in the parent frame."""
        return (_as_complex(points) * cmath.rect(1.0, self.yaw) + complex(self.x, self.y)).view(float)

    def distance(self, other: "Pose") -> float:
        return math.hypot(other.x - self.x, other.y - self.y)


class Twist(NamedTuple):
    """Forward speed (m/s) and turn rate (rad/s)."""

    v: float = 0.0
    w: float = 0.0

    def scaled(self, factor: float) -> "Twist":
        """Another speed along the same arc."""
        return Twist(self.v * factor, self.w * factor)

    @property
    def is_still(self) -> bool:
        return abs(self.v) < 0.02 and abs(self.w) < 0.05


def quaternion_yaw(x: float, y: float, z: float, w: float) -> float:
    return math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))


def norms(vectors: Array) -> Array:
    return np.hypot(vectors[..., 0], vectors[..., 1])


def rigid_fit(points: Array, targets: Array) -> Pose:
    """The motion that brings points closest to their targets, by least squares."""
    (xx, xy), (yx, yy) = (points - points.mean(axis=0)).T @ (targets - targets.mean(axis=0))
    turn = Pose(yaw=math.atan2(xy - yx, xx + yy))
    return Pose.at(targets.mean(axis=0) - turn.rotate(points.mean(axis=0)), turn.yaw)


def arc_lengths(line: Array) -> Array:
    """The distance along a polyline to each of its points."""
    return np.concatenate(([0.0], np.cumsum(norms(np.diff(line, axis=0)))))


def length(line: Array) -> float:
    return float(arc_lengths(line)[-1])


def points_along(line: Array, distances: Array) -> Array:
    """The points at these distances along a polyline, held at its ends."""
    along = arc_lengths(line)
    return np.column_stack([np.interp(distances, along, line[:, axis]) for axis in (0, 1)])


def resample(line: Array, spacing: float) -> Array:
    """Evenly spaced points on a polyline, at most `spacing` apart, with both ends."""
    total = length(line)
    return points_along(line, np.linspace(0.0, total, max(2, math.ceil(total / spacing) + 1)))
