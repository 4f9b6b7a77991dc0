"""Casting a sensor's rays: by Embree at the triangles of what is fixed, and by a kernel at what moves."""

import math
from typing import NamedTuple

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene

from courier.core.geometry import Array, Pose, norms
from courier.core.kernels import kernel

NO_DISCS, NO_BOXES = np.empty((0, 8)), np.empty((0, 8))
LARGEST_M = 3.0  # from the middle of a mover to its end


class Rays(NamedTuple):
    origins: Array
    directions: Array  # unit vectors
    ages_s: Array  # how long ago each was cast


class Movers(NamedTuple):
    """As they are now. Each is taken to have come at its present velocity."""

    discs: Array = NO_DISCS  # upright: x, y, radius, vx, vy, from how far off it gives a return, bottom and top
    boxes: Array = NO_BOXES  # upright: the rows of `box`

    def near(self, position: tuple[float, float, float], within_m: float) -> "Movers":
        discs, boxes = (rows[norms(rows[:, :2] - position[:2]) < within_m + LARGEST_M] for rows in self)
        return Movers(discs, boxes)


def box(pose: Pose, half_size: tuple[float, float], heights_m: tuple[float, float], speed_mps: float = 0.0) -> Array:
    return np.array((*pose, *half_size, *heights_m, speed_mps))


class Mesh:
    def __init__(self, triangles: Array) -> None:
        """Embree works in single precision, so it is given coordinates about the middle."""
        self._middle, self._scene = triangles.mean(axis=(0, 1)), EmbreeScene(robust=True)
        TriangleMesh(self._scene, (triangles - self._middle).astype(np.float32))

    def cast(self, rays: Rays) -> tuple[Array, Array]:
        """Each ray's length and the triangle that ends it, or infinity and −1."""
        origins = (rays.origins - self._middle).astype(np.float32)
        hits = self._scene.run(origins, rays.directions.astype(np.float32), output=True)
        return np.where(hits["primID"] < 0, np.inf, hits["tfar"].astype(float)), hits["primID"]


@kernel
def shorten(ranges: Array, reaches_m: Array, rays: Rays, movers: Movers) -> None:
    """End each ray at the first mover that it meets, and note from how far off that gives a return."""
    (discs, boxes), cosines, sines = movers, np.cos(movers.boxes[:, 2]), np.sin(movers.boxes[:, 2])
    for ray in range(len(ranges)):
        x, y, z, age_s = rays.origins[ray, 0], rays.origins[ray, 1], rays.origins[ray, 2], rays.ages_s[ray]
        dx, dy, dz = rays.directions[ray, 0], rays.directions[ray, 1], rays.directions[ray, 2]
        level = dx * dx + dy * dy
        for row in range(len(discs)):
            east, north = discs[row, 0] - discs[row, 3] * age_s - x, discs[row, 1] - discs[row, 4] * age_s - y
            depth = discs[row, 2] ** 2 * level - (east * dy - north * dx) ** 2
            if depth > 0:
                range_m = (east * dx + north * dy - math.sqrt(depth)) / level
                if 0 < range_m < ranges[ray] and discs[row, 6] <= z + range_m * dz < discs[row, 7]:
                    ranges[ray], reaches_m[ray] = range_m, discs[row, 5]
        for row in range(len(boxes)):
            at_x, at_y, half_length, half_width = boxes[row, 0], boxes[row, 1], boxes[row, 3], boxes[row, 4]
            bottom, top, speed, cos, sin = boxes[row, 5], boxes[row, 6], boxes[row, 7], cosines[row], sines[row]
            if abs((at_x - x) * dy - (at_y - y) * dx) > half_length + half_width + abs(speed) * age_s:
                continue
            ahead, aside = cos * (x - at_x) + sin * (y - at_y) + speed * age_s, cos * (y - at_y) - sin * (x - at_x)
            along, across = (
                _slab(ahead, cos * dx + sin * dy, half_length),
                _slab(aside, cos * dy - sin * dx, half_width),
            )
            upward = _slab(z - (top + bottom) / 2, dz, (top - bottom) / 2)
            range_m = max(along[0], across[0], upward[0])
            if 0 < range_m < min(along[1], across[1], upward[1], ranges[ray]):
                ranges[ray], reaches_m[ray] = range_m, np.inf


@kernel
def _slab(start: float, slope: float, half_size: float) -> tuple[float, float]:
    """Where a ray comes within `half_size` of zero, and where it leaves."""
    slope = math.copysign(max(abs(slope), 1e-12), slope)
    return -start / slope - half_size / abs(slope), -start / slope + half_size / abs(slope)
