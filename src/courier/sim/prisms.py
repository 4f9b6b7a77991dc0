"""Solids as triangles (N, 3, 3), with heights from the ground under each corner."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from courier.core.geometry import Array
from courier.sim.ground import triangles_of
from courier.world.features import Feature
from courier.world.shapes import outline_edges

TRIANGLES_PER_MESH = 40_000  # PyBullet takes at most 131,072 vertices at once
FOOTING_M = 0.7  # what stands on the ground goes on below it, where that dips between two corners


def sides(solids: Sequence[Feature]) -> Array:
    """Two triangles make each stretch."""
    parts = [np.empty((0, 3, 3))]
    for (bottom_m, top_m), shapes in _by_extent(solids):
        ends, bottom_m = outline_edges(shapes, spacing_m=10.0)[:, (0, 1, 1, 0, 1, 0)], bottom_m or -FOOTING_M
        heights = np.broadcast_to((bottom_m, bottom_m, top_m, bottom_m, top_m, top_m), ends.shape[:2])
        parts.append(np.dstack((ends, heights)).reshape(-1, 3, 3))
    return np.concatenate(parts)


def caps(solids: Sequence[Feature]) -> Array:
    """The tops, and the undersides of those that are off the ground."""
    parts = [np.empty((0, 3, 3))]
    for (bottom_m, top_m), shapes in _by_extent(solids):
        flat = triangles_of(shapes)
        parts.append(np.dstack((flat, np.full(flat.shape[:2], top_m))))
        parts += [np.dstack((flat[:, ::-1], np.full(flat.shape[:2], bottom_m)))] if bottom_m else []
    return np.concatenate(parts)


def _by_extent(solids: Sequence[Feature]) -> Iterator[tuple[tuple[float, float], Array]]:
    for extent_m, group in groupby(solids, lambda solid: solid.extent_m):
        yield extent_m, np.array([solid.shape for solid in group], object)


def meshes(triangles: Array) -> Iterator[dict[str, list]]:
    for first in range(0, len(triangles), TRIANGLES_PER_MESH):
        vertices = triangles[first : first + TRIANGLES_PER_MESH].reshape(-1, 3)
        yield {"vertices": vertices.tolist(), "indices": list(range(len(vertices)))}
