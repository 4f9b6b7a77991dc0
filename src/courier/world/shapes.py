"""Small helpers for Shapely's geometries."""

import numpy as np
import shapely

from courier.core.geometry import Array

Bounds = tuple[float, float, float, float]  # west, south, east, north


def square(centre: Array, half_side_m: float) -> Bounds:
    return centre[0] - half_side_m, centre[1] - half_side_m, centre[0] + half_side_m, centre[1] + half_side_m


def polygons(geometry: shapely.Geometry | Array) -> Array:
    """The polygons in any geometry or array of them."""
    parts = shapely.get_parts(shapely.get_parts(geometry))
    return parts[(shapely.get_type_id(parts) == shapely.GeometryType.POLYGON) & ~shapely.is_empty(parts)]


def edges(lines: Array) -> Array:
    """The straight pieces of an array of lines or rings, as (N, 2, 2) end points."""
    points, owner = shapely.get_coordinates(lines, return_index=True)
    return np.stack((points[:-1], points[1:]), axis=1)[owner[:-1] == owner[1:]]


def nearest_m(index: shapely.STRtree, shape: shapely.Geometry, at_most_m: float) -> float:
    """The distance from a shape to the nearest one in `index`."""
    return float(index.query_nearest(shape, at_most_m, return_distance=True)[1].min(initial=at_most_m))


def outline_edges(shapes: shapely.Geometry | Array, spacing_m: float = np.inf) -> Array:
    """The outlines of `shapes` in pieces of at most `spacing_m`, each with the inside on its left."""
    rings = shapely.get_rings(shapely.orient_polygons(polygons(shapes)))
    return edges(rings if np.isinf(spacing_m) else shapely.segmentize(rings, spacing_m))
