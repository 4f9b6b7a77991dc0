"""Why there is no route between two spots: the fewest things that would have to change."""

import itertools
from typing import NamedTuple

import numpy as np
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from courier.core.geometry import Array, norms
from courier.world.features import SMALL
from courier.world.network import unfit
from courier.world.roadmap import LAST_M, Roadmap

NEAR_M, FAR_M = 1.5, 50.0  # between these, what lies on the straight line is the cause
BARRED_COST = 1000.0  # for each metre, so that the way found has as little of it as can be


class Blocker(NamedTuple):
    cause: str
    osm: str  # what a user would have to open. With none, `line` would have to be drawn
    line: Array
    over: str = ""  # the id of what the line goes over
    crossings: tuple[Array, ...] = ()  # the stretches of it that are on a road
    is_solid: bool = False  # no path that is drawn would get through

    @property
    def title(self) -> str:
        return f"{self.cause} ({self.osm})" if self.osm else self.cause


class Blockers:
    """From one start, over every way of the map, barred or not."""

    def __init__(self, roadmap: Roadmap, start: Array) -> None:
        self._roadmap, network = roadmap, roadmap.network
        barred = np.flatnonzero(~network.is_open)
        self._barred = {
            frozenset(pair): link for pair, link in zip(network.links[barred].tolist(), barred.tolist(), strict=True)
        }
        joints = self._joints(np.unique(network.links[barred]))
        links = np.concatenate((roadmap.links, network.links[barred], joints))
        costs = np.concatenate(
            (roadmap.costs, BARRED_COST * (shapely.length(network.lines[barred]) + 1), np.ones(len(joints)))
        )
        first, self._at_start = self._anchor(start)
        graph = csr_array((costs, tuple(links.T)), shape=(len(roadmap.nodes),) * 2)
        self._cost: Array = np.empty(0)
        if first is not None:
            self._cost, self._back = dijkstra(graph, False, first, return_predecessors=True)

    def _joints(self, nodes: Array) -> Array:
        """A barred way ends in an open area without being linked to its mesh."""
        roadmap, count = self._roadmap, len(self._roadmap.network.nodes)
        inside = nodes[shapely.dwithin(roadmap.open_ground, shapely.points(roadmap.nodes[nodes]), 1.0)]
        if not len(inside):
            return np.empty((0, 2), int)
        return np.column_stack((inside, count + KDTree(roadmap.nodes[count:]).query(roadmap.nodes[inside])[1]))

    def to(self, end: Array) -> list[Blocker]:
        roadmap, (last, at_end) = self._roadmap, self._anchor(end)
        if last is None or not len(self._cost):
            return at_end
        found = [*self._at_start]
        if not np.isfinite(self._cost[last]):  # no way joins the two at all
            reached, island = np.flatnonzero(np.isfinite(self._cost)), roadmap.components == roadmap.components[last]
            gaps_m, nearest = KDTree(roadmap.nodes[reached]).query(roadmap.nodes[island])
            last = int(reached[nearest[gaps_m.argmin()]])
            at_end = [self._across(np.array((roadmap.nodes[last], roadmap.nodes[island][gaps_m.argmin()]))), *at_end]
        chain = [last]
        while self._back[chain[-1]] >= 0:
            chain.append(int(self._back[chain[-1]]))
        for pair in itertools.pairwise(chain[::-1]):
            if (link := self._barred.get(frozenset(pair))) is not None:
                cause, way = roadmap.network.cause(link)
                found.append(Blocker(cause, way.osm, roadmap.nodes[list(pair)]))
        return list({blocker.osm or blocker.cause: blocker for blocker in found + at_end}.values())

    def _anchor(self, xy: Array) -> tuple[int | None, list[Blocker]]:
        """The node by which a spot is reached, and what lies between."""
        roadmap, network = self._roadmap, self._roadmap.network
        if len(nodes := roadmap.gateways(xy).nodes):
            return int(nodes[0]), []
        area = roadmap.level.surfaces.covering(xy)
        if not len(roadmap.nodes):
            return None, [Blocker("a map with no paths", "", np.array((xy, xy)))]
        nearest = int(norms(roadmap.nodes - xy).argmin())
        line = np.array((roadmap.nodes[nearest], xy))
        if area and area.way and not area.way.nodes and (cause := unfit(area, roadmap.profile)):
            return nearest, [Blocker(cause, area.osm, line)]
        near = network.index.query_nearest(shapely.Point(xy), LAST_M)
        if len(near) and not network.is_open[near[0]]:
            cause, way = network.cause(near[0])
            return int(network.links[near[0], 0]), [Blocker(cause, way.osm, line)]
        return nearest, [self._across(line)]

    def _across(self, line: Array) -> Blocker:
        """What lies between two points that no way joins."""
        level, straight = self._roadmap.level, shapely.LineString(line)
        if straight.length <= NEAR_M:
            return Blocker("paths that share no node", "", line)
        if straight.length >= FAR_M:
            return Blocker(f"{straight.length:.0f} m with no mapped path or sidewalk", "", line, is_solid=True)
        layers = level.hazards, level.solids, level.flanks, level.roads.roadways
        met = [layer.features[n] for layer in layers for n in np.sort(layer.index.query(straight, "intersects"))]
        if solid := [f for f in met if f.kind not in SMALL and not f.has_traffic]:
            return Blocker(f"{solid[0].title}, which no path leads past", "", line, solid[0].osm, is_solid=True)
        if roads := [f for f in met if f.has_traffic]:
            wide = shapely.union_all([road.shape for road in roads]).buffer(0.3, 2)
            kerbs = tuple(shapely.get_coordinates(part)[[0, -1]] for part in shapely.get_parts(straight & wide))
            return Blocker(f"{roads[0].title}, which has no crossing there", "", line, roads[0].osm, kerbs)
        return Blocker(f"{straight.length:.0f} m of ground with no mapped path", "", line)
