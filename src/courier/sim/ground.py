"""The ground as triangles, a tile at a time, so that the map's size does not matter."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from courier.core.geometry import Array, norms
from courier.world.relief import Relief
from courier.world.shapes import Bounds, polygons

TILE_M, GRID_M = 32.0, 2.0
OFFSET_M = 0.137  # of the tiles, so that no drawn edge runs along one's border
SNAP_M = 0.001
WRAPPED_SHARE, PATCH_SHARE = (
    0.45,
    0.5,
)  # of a wheel's radius: the highest edge that a tyre wraps round, and its footprint
_QUAD = 1, 0, 3, 3, 2, 1

Tile = tuple[int, int]


class Faces(NamedTuple):
    tops: Array  # triangles (N, 3, 3)
    jumps: Array  # (N, 4, 3): where the ground jumps, the ends of the upper edge and then those of the lower

    @property
    def risers(self) -> Array:
        return self.jumps[:, _QUAD].reshape(-1, 3, 3)

    def as_felt(self, wheel_radius_m: float) -> Array:
        """A tyre wraps round a low edge, and so meets it as a short ramp. Bullet's wheels are rigid, and would not."""
        heights_m = (self.jumps[:, :2, 2] - self.jumps[:, :1:-1, 2]).max(axis=1)
        runs_m = (np.sqrt(2 * wheel_radius_m * heights_m) + PATCH_SHARE * wheel_radius_m) * (
            heights_m <= WRAPPED_SHARE * wheel_radius_m
        )
        along, felt = self.jumps[:, 1, :2] - self.jumps[:, 0, :2], self.jumps.copy()
        felt[:, 2:, :2] += (along[:, ::-1] * (1, -1) * (runs_m / norms(along))[:, None])[:, None]
        return np.concatenate((self.tops, felt[:, _QUAD].reshape(-1, 3, 3)))


def tile_at(x: float, y: float) -> Tile:
    return int((x - OFFSET_M) // TILE_M), int((y - OFFSET_M) // TILE_M)


def bounds_of(tile: Tile, around: int = 0) -> Bounds:
    west, south = (OFFSET_M + TILE_M * (number - around) for number in tile)
    return west, south, west + TILE_M * (2 * around + 1), south + TILE_M * (2 * around + 1)


def faces(relief: Relief, bounds: Bounds, outlines: Sequence[shapely.Geometry] = ()) -> Faces:
    """No triangle reaches across the edge of one of `outlines`."""
    box = shapely.box(*bounds)
    lowered = relief.lowered.geometries[relief.lowered.query(box, "dwithin", relief.lowering_m)]
    ramps = [shapely.union_all(shapely.buffer(lowered, share * relief.lowering_m, quad_segs=3)) for share in (0.5, 1.0)]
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
    return Faces(np.concatenate((tops, *decks)), _jumps(tops))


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


def _jumps(tops: Array) -> Array:
    """Two triangles that share an edge on the map run along it in opposite ways."""
    edges = np.stack((tops, np.roll(tops, -1, axis=1)), axis=2).reshape(-1, 2, 3)
    keys = np.round(edges[..., :2].sum(axis=1) / SNAP_M)
    order = np.lexsort(keys.T)
    pairs = np.flatnonzero((keys[order[:-1]] == keys[order[1:]]).all(axis=1))
    one, other = edges[order[pairs]], edges[order[pairs + 1]]
    rises_m = one[..., 2] - other[:, ::-1, 2]
    is_upper = (rises_m.sum(axis=1) > 0)[:, None, None]
    jumps = np.concatenate((np.where(is_upper, one, other), np.where(is_upper, other, one)), axis=1)
    return jumps[(np.abs(rises_m) > SNAP_M).any(axis=1)]
