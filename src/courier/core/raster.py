"""A square grid of cells laid over part of the plane."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from courier.core.geometry import Array

_SUBPIXEL_BITS = 4


class Raster(NamedTuple):
    """Arrays on it are indexed [row, column], that is [y, x], from the lower-left corner."""

    west: float
    south: float
    cell_m: float
    size: int

    @classmethod
    def round(cls, centre: Array, side_m: float, cell_m: float) -> "Raster":
        """A raster about `centre`. Its cells keep to one lattice, so a still world does not shimmer as it moves."""
        half = 2 * round(side_m / cell_m / 4)
        west, south = (2 * np.round(centre / cell_m / 2) - half) * cell_m
        return cls(float(west), float(south), cell_m, 2 * half)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        return self.west, self.south, self.west + self.size * self.cell_m, self.south + self.size * self.cell_m

    def coarser(self) -> "Raster":
        return Raster(self.west, self.south, 2 * self.cell_m, self.size // 2)

    def covers(self, points: Array, border_m: float = 0.0) -> Array:
        offsets = points - (self.west, self.south)
        inside = (offsets >= border_m) & (offsets < self.size * self.cell_m - border_m)
        return inside[..., 0] & inside[..., 1]

    def cells(self, points: Array) -> tuple[Array, Array]:
        """The rows and columns of points, held at the edge."""
        indices = ((points - (self.west, self.south)) / self.cell_m).astype(int).clip(0, self.size - 1)
        return indices[..., 1], indices[..., 0]

    def centres(self, rows: Array, columns: Array) -> Array:
        return (np.stack((columns, rows), axis=-1) + 0.5) * self.cell_m + (self.west, self.south)

    def fill(self, image: Array, shapes: Iterable[shapely.Geometry], value: float) -> None:
        """Paint the cells that the shapes cover."""
        # GEOS raises on a corner that lies on the rectangle, and those of a grid map lie on our lattice.
        window = np.add(self.bounds, self.cell_m / np.pi * np.array((-1, -1, 1, 1)))
        parts = shapely.get_parts(shapely.clip_by_rect(np.array(list(shapes), dtype=object), *window))
        rings, part_of_ring = shapely.get_rings(parts, return_index=True)
        points, ring_of_point = shapely.get_coordinates(rings, return_index=True)
        outlines = np.split(self._pixels(points), np.flatnonzero(np.diff(ring_of_point)) + 1)
        for part in np.unique(part_of_ring):  # one at a time: OpenCV leaves the overlap of two outlines empty
            cv2.fillPoly(
                image, [outlines[i] for i in np.flatnonzero(part_of_ring == part)], value, shift=_SUBPIXEL_BITS
            )

    def stroke(self, image: Array, line: Array, width_m: float, value: float) -> None:
        """Paint the cells along a polyline."""
        thickness = max(1, round(width_m / self.cell_m))
        cv2.polylines(image, [self._pixels(line)], False, value, thickness, shift=_SUBPIXEL_BITS)

    def distances(self, free: Array) -> Array:
        """From each cell to the nearest one that is zero in `free` (m)."""
        return cv2.distanceTransform(free, cv2.DIST_L2, cv2.DIST_MASK_5) * np.float32(self.cell_m)

    def _pixels(self, points: Array) -> Array:
        pixels = (points - (self.west, self.south)) / self.cell_m - 0.5
        return np.round(pixels * (1 << _SUBPIXEL_BITS)).astype(np.int32)
