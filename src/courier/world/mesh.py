"""Links over open ground: the rims of the free space, and a triangulation of those, the paths on it and a lattice."""

import numpy as np
import shapely
from scipy.spatial import Delaunay

from courier.core.geometry import Array
from courier.world.shapes import edges, outline_edges

NODE_SPACING_M = 4.0
MAX_LATTICE_NODES = 10_000
OFF_CENTRE_COST = 1.15  # so that a route keeps to the middle of a path
RIM_COST = 1.5  # and off the walls


def mesh(area: shapely.Geometry, lines: Array, given: Array) -> tuple[Array, Array, Array]:
    """Nodes, links between them, and a factor on the cost of each. The first nodes are the `given` points.

    `lines` are the middles of paths. The size follows the number of features, not the area.
    """
    if area.is_empty:
        return given, np.empty((0, 2), int), np.empty(0)
    west, south, east, north = area.bounds
    lattice_m = max(NODE_SPACING_M / 2, np.sqrt((east - west) * (north - south) / MAX_LATTICE_NODES))
    spacing_m = max(NODE_SPACING_M, lattice_m / 4)
    middles = edges(shapely.segmentize(lines, spacing_m))
    middles = middles[shapely.contains(area, shapely.linestrings(middles))]
    rims = outline_edges(area.buffer(-0.005, join_style="mitre"), spacing_m)
    lattice = np.mgrid[west:east:lattice_m, south:north:lattice_m].reshape(2, -1).T
    corners = np.concatenate((middles, rims)).reshape(-1, 2)
    points = np.concatenate((corners, lattice[shapely.contains_xy(area, *lattice.T)]))
    own, node_of = np.unique(points.round(3), axis=0, return_inverse=True)
    nodes, drawn = np.concatenate((given, own)), len(given) + node_of.ravel()[: len(corners)].reshape(-1, 2)

    links = np.concatenate((drawn, _sides(nodes, area)))
    factors = np.full(len(links), OFF_CENTRE_COST)
    factors[: len(middles)] = 1.0
    on_rim = np.zeros(len(nodes), bool)
    on_rim[drawn[len(middles) :]] = True
    factors[on_rim[links].any(axis=1)] = RIM_COST
    links, first = np.unique(np.sort(links, axis=1), axis=0, return_index=True)
    return nodes, links, factors[first]


def _sides(nodes: Array, area: shapely.Geometry) -> Array:
    """Those of the nodes' Delaunay triangles that stay in the area."""
    if len(nodes) < 4:
        return np.empty((0, 2), int)
    triangles = Delaunay(nodes - nodes.mean(axis=0)).simplices
    sides = np.unique(np.sort(triangles[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2), axis=1), axis=0)
    return sides[shapely.contains(area, shapely.linestrings(nodes[sides]))]
