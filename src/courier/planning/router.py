"""Routes over the roadmap to one goal, round the places that were found blocked."""

from collections.abc import Sequence

import numpy as np
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from courier.geometry import Array, norms
from courier.world.roadmap import Roadmap

CLOSED_S = 90.0  # how long a blockage counts when the route is changed again


class Router:
    def __init__(
        self, roadmap: Roadmap, goal: Array, half_width_m: float, shut: Sequence[shapely.Geometry] = ()
    ) -> None:
        """`shut` has lines that no route may ever cross."""
        self._roadmap, self._goal, self._half_width_m, self._shut = roadmap, goal, half_width_m, shapely.STRtree(shut)
        self._open = roadmap.towards(goal)
        self.reopen()

    def reopen(self) -> None:
        self._blockage, self._until = shapely.STRtree([]), np.empty(0)
        self._detour: tuple[Array, Array] | None = None  # for each node, the cost to the goal and the next node
        if len(self._shut):
            self.close(np.empty((0, 2)), 0.0)

    def close(self, points: Array, now: float) -> None:
        """Avoid every link that passes within half the robot's width of these points."""
        kept = (self._until > now) & (self._until <= now + CLOSED_S)  # the clock may have jumped back
        self._blockage = shapely.STRtree(np.append(self._blockage.geometries[kept], shapely.points(points)))
        self._until = np.append(self._until[kept], np.full(len(points), now + CLOSED_S))
        roadmap = self._roadmap
        usable = self._passable(roadmap.nodes[roadmap.links])
        graph = csr_array((roadmap.costs[usable], tuple(roadmap.links[usable].T)), shape=(len(roadmap.nodes),) * 2)
        ends = self._gateways(self._goal)[:3]
        self._detour = dijkstra(graph, False, ends, return_predecessors=True, min_only=True)[:2]

    def route_from(self, start: Array) -> Array | None:
        """The polyline from `start` to the goal. A detour is kept to its end: turning back half way gains nothing."""
        if self._detour is None:
            return self._open.route_from(start)
        (cost, following), nodes, gateways = self._detour, self._roadmap.nodes, self._gateways(start)
        totals = cost[gateways] + self._roadmap.level.ground_cost * norms(nodes[gateways] - start)
        if not np.isfinite(totals).any():
            return None
        chain = [gateways[totals.argmin()]]
        while following[chain[-1]] >= 0:
            chain.append(following[chain[-1]])
        return np.vstack((start, nodes[chain], self._goal))

    def _gateways(self, xy: Array) -> Array:
        """The roadmap's gateways, less those beyond a blockage, unless the point is itself hemmed in."""
        gateways = self._roadmap.gateways(xy)
        passable = self._passable(np.stack(np.broadcast_arrays(xy, self._roadmap.nodes[gateways]), axis=1))
        return gateways[passable] if passable.any() or len(self._shut) else gateways

    def _passable(self, segments: Array) -> Array:
        passable, lines = np.ones(len(segments), bool), shapely.linestrings(segments)
        for barrier in (self._blockage, self._shut):
            passable[barrier.query(lines, "dwithin", self._half_width_m)[0]] = False
        return passable
