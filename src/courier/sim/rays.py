"""Casting a sensor's rays: by Embree at the triangles of what is fixed, and by a kernel at what moves."""

import math
from typing import NamedTuple

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene

from courier.core.geometry import Array, Pose
from courier.core.kernels import kernel

NO_DISCS, NO_BOXES = np.empty((0, 6)), np.empty((0, 8))


class Rays(NamedTuple):
    origins: Array
    directions: Array  # unit vectors
    ages_s: Array  # how long ago each was cast


class Movers(NamedTuple):
    """As they are now. Each is taken to have come at its present velocity."""

    discs: Array = NO_DISCS  # in the sensor's plane: x, y, radius, vx, vy, and from how far off it gives a return
    boxes: Array = NO_BOXES  # upright: the rows of `box`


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
    for ray in range(len(ranges)):
        x, y, z, age_s = rays.origins[ray, 0], rays.origins[ray, 1], rays.origins[ray, 2], rays.ages_s[ray]
        dx, dy, dz = rays.directions[ray, 0], rays.directions[ray, 1], rays.directions[ray, 2]
        for disc in movers.discs:
            east, north = disc[0] - disc[3] * age_s - x, disc[1] - disc[4] * age_s - y
            depth = disc[2] ** 2 - (east * dy - north * dx) ** 2
            range_m = east * dx + north * dy - math.sqrt(depth) if depth > 0 else np.inf
            if 0 < range_m < ranges[ray]:
                ranges[ray], reaches_m[ray] = range_m, disc[5]
        for at_x, at_y, yaw, half_length, half_width, bottom, top, speed in movers.boxes:
            cos, sin = math.cos(yaw), math.sin(yaw)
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
