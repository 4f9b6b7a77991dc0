"""A sparse graph of the ways across a level, for routes at the scale of a campus.

Its edges are the centre lines of footpaths and roads, the rims of the free space, and a triangulation that links
them over open ground. Its size follows the number of features on the map, not the area.
"""

import numpy as np
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import Delaunay, KDTree

from courier.geometry import Array, norms
from courier.world.freespace import FreeSpace
from courier.world.model import KINDS, Level, Place, edges, outline_edges

NODE_SPACING_M = 4.0
MAX_LATTICE_NODES = 10_000
OFF_CENTRE_COST = 1.15  # so that a route keeps to the middle of a path
RIM_COST = 1.5  # and off the walls
SNAP_M = 0.05  # how far outside the free space a place may lie


class Roadmap:
    def __init__(self, level: Level, radius_m: float) -> None:
        self.level = level
        self.free = FreeSpace(level, radius_m)
        west, south, east, north = level.bounds
        lattice_m = max(NODE_SPACING_M / 2, np.sqrt((east - west) * (north - south) / MAX_LATTICE_NODES))
        spacing_m = max(NODE_SPACING_M, lattice_m / 4)

        ways = [f.drawn for f in level.surfaces.features if isinstance(f.drawn, shapely.LineString)]
        centre_lines = self._passable(edges(shapely.segmentize(np.array(ways, dtype=object), spacing_m)))
        rims = outline_edges(self.free.area.buffer(-0.005, join_style="mitre"), spacing_m)
        lattice = np.mgrid[west:east:lattice_m, south:north:lattice_m].reshape(2, -1).T
        corners = np.concatenate((centre_lines, rims)).reshape(-1, 2)
        points = np.concatenate((corners, lattice[self.free.contains(lattice)]))
        self.nodes, node_of = np.unique(points.round(3), axis=0, return_inverse=True)
        drawn = node_of.ravel()[: len(corners)].reshape(-1, 2)

        links = np.concatenate((drawn, self._links()))
        factors = np.full(len(links), OFF_CENTRE_COST)
        factors[: len(centre_lines)] = 1.0
        on_rim = np.zeros(len(self.nodes), bool)
        on_rim[drawn[len(centre_lines) :]] = True
        factors[on_rim[links].any(axis=1)] = RIM_COST
        self.links, first = np.unique(np.sort(links, axis=1), axis=0, return_index=True)
        self.costs = factors[first] * self._surface_costs(self.nodes[self.links])
        self._tree = KDTree(self.nodes)
        self._component = connected_components(self._graph(self.costs), directed=False)[1]

    def _passable(self, segments: Array) -> Array:
        return segments[shapely.contains(self.free.area, shapely.linestrings(segments))]

    def _links(self) -> Array:
        """The sides of the nodes' Delaunay triangles that stay in free space."""
        if len(self.nodes) < 4:
            return np.empty((0, 2), int)
        triangles = Delaunay(self.nodes - self.nodes.mean(axis=0)).simplices
        sides = np.unique(np.sort(triangles[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2), axis=1), axis=0)
        return sides[shapely.contains(self.free.area, shapely.linestrings(self.nodes[sides]))]

    def _surface_costs(self, segments: Array) -> Array:
        """Each segment's length times the mean cost of the ground at three points on it."""
        shares = np.array((1 / 6, 1 / 2, 5 / 6))[None, :, None]
        samples = (segments[:, :1] * (1 - shares) + segments[:, 1:] * shares).reshape(-1, 2)
        surfaces = self.level.surfaces
        surface, sample = shapely.STRtree(shapely.points(samples)).query(surfaces.shapes, predicate="intersects")
        topmost = np.full(len(samples), -1)
        np.maximum.at(topmost, sample, surface)
        cost = np.array([KINDS[f.kind].cost for f in surfaces.features] + [self.level.ground_cost])[topmost]
        return cost.reshape(-1, 3).mean(axis=1) * norms(segments[:, 1] - segments[:, 0])

    def _graph(self, costs: Array) -> csr_array:
        return csr_array((costs, tuple(self.links.T)), shape=(len(self.nodes),) * 2)

    def gateways(self, xy: Array) -> Array:
        """The nearby nodes that a point can reach in a straight line, nearest first."""
        if len(self.nodes) == 0:
            return np.empty(0, int)
        near = np.atleast_1d(self._tree.query(xy, k=min(16, len(self.nodes)))[1])
        sight_lines = shapely.linestrings(np.stack((np.broadcast_to(xy, (len(near), 2)), self.nodes[near]), axis=1))
        # From too near a wall no line lies in free space; then it is enough that a line passes through nothing.
        clear = shapely.covers(self.free.area, sight_lines)
        if not clear.any():
            clear[:] = True
            for layer in (self.level.solids, self.level.hazards):
                clear[layer.index.query(sight_lines, predicate="intersects")[0]] = False
        return near[clear]

    def towards(self, goal: Array, closed: Array | None = None) -> "Signposts":
        """The cheapest way to `goal` from everywhere, without the links marked in `closed`."""
        graph = self._graph(self.costs if closed is None else np.where(closed, np.inf, self.costs))
        gateways = self.gateways(goal)
        if len(gateways) == 0:
            return Signposts(self, goal, np.full(len(self.nodes), np.inf), np.full(len(self.nodes), -1))
        cost, following, _ = dijkstra(graph, False, gateways[:3], return_predecessors=True, min_only=True)
        return Signposts(self, goal, cost, following)

    def connected(self, a: Array, b: Array) -> bool:
        return bool(set(self._component[self.gateways(a)]) & set(self._component[self.gateways(b)[:3]]))

    def problem_at(self, xy: Array) -> str:
        """Why the robot cannot stand at a point, or nothing if it can."""
        if not self.level.contains(xy):
            return "outside the map"
        if feature := self.level.solids.covering(xy) or self.level.hazards.covering(xy):
            return f"inside {feature.name or f'something mapped as {feature.kind}'}"
        return "too close to an obstacle or a hazard" if self.free.region_near(xy, SNAP_M) is None else ""

    def reachable(self, places: tuple[Place, ...]) -> list[bool]:
        """For each place, whether it belongs to the largest group of places that the robot can drive between."""
        gateways = [np.empty(0) if self.problem_at(place.xy) else self.gateways(place.xy) for place in places]
        groups = [int(self._component[nodes[0]]) if len(nodes) else None for nodes in gateways]
        largest = max((group for group in groups if group is not None), key=groups.count, default=-1)
        return [group == largest for group in groups]


class Signposts:
    """For every node of a roadmap, the cost to one goal and the next node on the way."""

    def __init__(self, roadmap: Roadmap, goal: Array, cost: Array, following: Array) -> None:
        self._roadmap, self._goal, self._cost, self._following = roadmap, goal, cost, following

    def route_from(self, start: Array) -> Array | None:
        """The polyline from `start` to the goal, if there is one."""
        nodes, gateways = self._roadmap.nodes, self._roadmap.gateways(start)
        totals = self._cost[gateways] + self._roadmap.level.ground_cost * norms(nodes[gateways] - start)
        if not np.isfinite(totals).any():
            return None
        chain = [gateways[totals.argmin()]]
        while self._following[chain[-1]] >= 0:
            chain.append(self._following[chain[-1]])
        return np.vstack((start, nodes[chain], self._goal))
