"""The ground as triangles, a tile at a time, so that the map's size does not matter."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from courier.core.geometry import Array
from courier.world.relief import LOWERING_M, Relief
from courier.world.shapes import Bounds, polygons

TILE_M, GRID_M = 32.0, 2.0
OFFSET_M = 0.137  # of the tiles, so that no drawn edge runs along one's border
SNAP_M = 0.001

Tile = tuple[int, int]


class Faces(NamedTuple):
    """Triangles (N, 3, 3)."""

    tops: Array
    risers: Array  # upright, where the ground jumps


def tile_at(x: float, y: float) -> Tile:
    return int((x - OFFSET_M) // TILE_M), int((y - OFFSET_M) // TILE_M)


def bounds_of(tile: Tile, around: int = 0) -> Bounds:
    west, south = (OFFSET_M + TILE_M * (number - around) for number in tile)
    return west, south, west + TILE_M * (2 * around + 1), south + TILE_M * (2 * around + 1)


def faces(relief: Relief, bounds: Bounds, outlines: Sequence[shapely.Geometry] = ()) -> Faces:
    """No triangle reaches across the edge of one of `outlines`."""
    box = shapely.box(*bounds)
    lowered = relief.lowered.geometries[relief.lowered.query(box, "dwithin", LOWERING_M)]
    ramps = [shapely.union_all(shapely.buffer(lowered, share * LOWERING_M, quad_segs=3)) for share in (0.5, 1.0)]
    shapes = [*relief.index.geometries[relief.index.query(box, "intersects")], *lowered, *ramps, *outlines]
    lines = [
        *shapely.boundary(polygons(np.array(shapes, object))),
        *(_grid(bounds) if relief.is_curved_in(bounds) else ()),
    ]
    flat = _triangulated(box, lines)
    owners = relief.owners(flat.mean(axis=1))
    tops = np.dstack((flat, relief.ground(flat.reshape(-1, 2), owners.repeat(3)).reshape(-1, 3)))
    decks = []
    for number in relief.deck_index.query(box, "intersects"):
        flat = _triangulated(relief.deck_index.geometries[number] & box, _grid(bounds))
        decks.append(np.dstack((flat, relief.deck(relief.decks[number], flat.reshape(-1, 2)).reshape(-1, 3))))
    return Faces(np.concatenate((tops, *decks)), _risers(tops))


def triangles_of(shapes: Array) -> Array:
    """(N, 3, 2) that cover them, each anticlockwise."""
    triangles = polygons(shapely.constrained_delaunay_triangles(shapes))
    return shapely.get_coordinates(shapely.orient_polygons(triangles)).reshape(-1, 4, 2)[:, :3]


def _grid(bounds: Bounds) -> list[shapely.LineString]:
    west, south, east, north = bounds
    columns = [((x, south), (x, north)) for x in np.arange(west + GRID_M, east - SNAP_M, GRID_M)]
    rows = [((west, y), (east, y)) for y in np.arange(south + GRID_M, north - SNAP_M, GRID_M)]
    return [shapely.LineString(line) for line in (*columns, *rows)]


def _triangulated(area: shapely.Geometry, lines: Sequence[shapely.Geometry]) -> Array:
    inside = shapely.intersection(np.array(lines, object), area)
    inside = inside[shapely.length(inside) > 0]
    noded = shapely.union_all([*shapely.boundary(polygons(area)), *inside], grid_size=SNAP_M)
    return triangles_of(polygons(shapely.polygonize(shapely.get_parts(noded))))


def _risers(tops: Array) -> Array:
    """Two triangles that share an edge on the map run along it in opposite ways."""
    edges = np.stack((tops, np.roll(tops, -1, axis=1)), axis=2).reshape(-1, 2, 3)
    keys = np.round(edges[..., :2].sum(axis=1) / SNAP_M)
    order = np.lexsort(keys.T)
    pairs = np.flatnonzero((keys[order[:-1]] == keys[order[1:]]).all(axis=1))
    one, other = edges[order[pairs]], edges[order[pairs + 1]]
    jumps = (np.abs(one[..., 2] - other[:, ::-1, 2]) > SNAP_M).any(axis=1)
    return np.concatenate((one[jumps], other[jumps]), axis=1)[:, (1, 0, 3, 3, 2, 1)].reshape(-1, 3, 3)
