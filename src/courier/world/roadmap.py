"""A sparse graph of a level, for routes at the scale of a campus: its ways, and a mesh over its open ground."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from courier.core.geometry import Array, norms
from courier.core.profile import Profile
from courier.world.features import KINDS, PAVING, SMALL
from courier.world.freespace import JOINING_M, Obstacles, open_areas
from courier.world.mesh import NODE_SPACING_M, OFF_CENTRE_COST, mesh
from courier.world.model import Level, once_per_level
from courier.world.network import Network, unfit
from courier.world.sight_distance import needs_assist

SNAP_M = 0.05  # how far outside the free space a place may lie
LAST_M = 15.0  # the longest drive over unmapped ground, between a path and a door
# In metres of footpath: each metre of these, a crossing, and one that needs an assist.
RELUCTANCE = {"roadside": 6.0, "gap": 10.0}
CROSSING_COST, ASSIST_COST = 15.0, 75.0
STEEP_COST = 4.0  # on top of one, for each metre at the steepest slope that the robot can take
GRADE_PIECES, LEAST_RUN_M = 3, 0.5

Passable = Callable[[Array], Array]  # which of some (N, 2, 2) segments may be driven


class Gateways(NamedTuple):
    """The nodes by which a point is joined to the roadmap, with the cost to each. The nearest comes first."""

    nodes: Array
    costs: Array
    foot: Array  # (0 or 1, 2): where it gets onto the way between them


NO_GATEWAYS = Gateways(np.empty(0, int), np.empty(0), np.empty((0, 2)))


class Roadmap:
    """Only open links are in `links`. The network's come first, as its nodes do in `nodes`."""

    def __init__(self, level: Level, profile: Profile) -> None:
        self.level, self.profile = level, profile
        self.obstacles = Obstacles(level, profile.passing_radius_m)
        self.areas = _areas(level, profile)
        self.free = {layer: self.obstacles.free_space(ground) for layer, ground in self.areas.items()}
        self.open_ground = shapely.union_all(list(self.free.values()))
        shapely.prepare(self.open_ground)
        self.network = network = Network(level, profile, self.obstacles, self.open_ground)
        self.nodes, self.links = network.nodes, network.links[network.is_open]
        reluctance = np.array([RELUCTANCE.get(way.kind, 1.0) for way in network.ways])
        self._link_costs = reluctance[network.owners] * shapely.length(network.lines) + 1e-6
        self.costs, self._meshed = self._link_costs[network.is_open], np.empty(0, int)
        for layer, area in self.free.items():
            self._add_mesh(area, layer)
        # A sparse matrix would add up the costs of two links between the same nodes.
        self.links, first = np.unique(np.sort(self.links, axis=1), axis=0, return_index=True)
        self.costs = self.costs[first] + self._climbing_costs(self.nodes[self.links])
        self.links, self.costs = self.links[np.isfinite(self.costs)], self.costs[np.isfinite(self.costs)]
        self.costs += self._crossing_costs()
        self._tree = KDTree(self.nodes[self._meshed])
        graph = csr_array((self.costs, tuple(self.links.T)), shape=(len(self.nodes),) * 2)
        self.components = connected_components(graph, directed=False)[1]

    def _add_mesh(self, area: shapely.Geometry, layer: int) -> None:
        network, surfaces = self.network, self.level.surfaces.features
        # A way that was taught from a bridge, or out of an underpass, joins it there.
        ends = shapely.boundary([f.drawn for f in surfaces if f.kind == "taught" and not f.drawn.area])
        is_joined = network.layers == layer
        is_joined[network.index.query(ends, "dwithin", SNAP_M)[1] if len(ends) else []] = True
        on_layer = np.unique(network.links[network.is_open & is_joined])
        inside = on_layer[shapely.contains_xy(area, *self.nodes[on_layer].T)]
        lines = [f.drawn for f in surfaces if isinstance(f.drawn, shapely.LineString) and not f.way]
        nodes, links, factors = mesh(area, np.array(lines, object), self.nodes[inside])
        numbers = np.concatenate((inside, len(self.nodes) + np.arange(len(nodes) - len(inside))))
        self.nodes, self._meshed = np.concatenate((self.nodes, nodes[len(inside) :])), np.append(self._meshed, numbers)
        self.links = np.concatenate((self.links, numbers[links]))
        self.costs = np.append(self.costs, factors * self._surface_costs(nodes[links]))

    def _surface_costs(self, segments: Array) -> Array:
        """Each segment's length times the mean cost of the ground at three points on it."""
        shares = np.array((1 / 6, 1 / 2, 5 / 6))[None, :, None]
        kinds = self.level.surfaces.kinds_at((segments[:, :1] * (1 - shares) + segments[:, 1:] * shares).reshape(-1, 2))
        names, numbers = np.unique(kinds, return_inverse=True)
        costs = np.array([KINDS[name].cost if name else self.level.ground_cost for name in names])[numbers]
        return costs.reshape(-1, 3).mean(axis=1) * norms(segments[:, 1] - segments[:, 0])

    def _climbing_costs(self, segments: Array) -> Array:
        """Up or down. A coarse raster never gives a path's grade, so only what is drawn can be too steep."""
        relief, lengths_m = self.level.relief, norms(segments[:, 1] - segments[:, 0])
        if not relief.has_slopes:
            return np.zeros(len(segments))
        points = np.linspace(segments[:, 0], segments[:, 1], GRADE_PIECES + 1).reshape(-1, 2)
        heights_m, steepest = relief.paved(points), math.tan(math.radians(self.profile.terrain.slope_deg)) + 1e-3
        drawn_m = heights_m - self.level.elevation.at(points) if self.level.elevation else heights_m

        def strain(heights_m: Array) -> Array:
            """The grade of each piece, as a share of the steepest that the robot can take."""
            rises_m = np.abs(np.diff(heights_m.reshape(GRADE_PIECES + 1, -1), axis=0))
            return rises_m / (steepest * np.maximum(lengths_m / GRADE_PIECES, LEAST_RUN_M))

        is_too_steep = (np.minimum(strain(drawn_m), strain(heights_m)) > 1).any(axis=0)
        strains = np.minimum(strain(heights_m), 3.0)
        return np.where(is_too_steep, np.inf, lengths_m * (strains**2 + STEEP_COST * strains**6).mean(axis=0))

    def _crossing_costs(self) -> Array:
        crossings, costs = self.level.crossings, np.zeros(len(self.links))
        if crossings:
            crossing, link = self.links_through([passage.threshold for passage in crossings])
            costs[link] = np.where(needs_assist(self.level, self.profile), ASSIST_COST, CROSSING_COST)[crossing]
        return costs

    def links_through(self, thresholds: list[shapely.LineString]) -> Array:
        """Rows of the numbers of a passage's threshold and of a link over it."""
        # A node may lie right on the threshold, and the links on both sides of it must not count.
        return self._link_index.query(shapely.offset_curve(np.array(thresholds, object), 0.0123), "intersects")

    @cached_property
    def _link_index(self) -> shapely.STRtree:
        return shapely.STRtree(shapely.linestrings(self.nodes[self.links]))

    def gateways(self, xy: Array) -> Gateways:
        """On open ground, the nodes in sight. Otherwise the ends of the nearest way, if nothing bars it."""
        network, point = self.network, shapely.Point(xy)
        if not self.level.paths_only or self.open_ground.dwithin(point, SNAP_M):
            return self._in_sight(xy)
        near = network.index.query(point, "dwithin", LAST_M)
        near = near[shapely.distance(network.lines[near], point).argsort(kind="stable")]
        aside_m = shapely.distance(network.lines[near], point) - network.half_widths_m[near]
        if len(on := near[network.is_open[near] & (aside_m < 0)]):
            return self._onto(on[0], xy)
        to_area_m = self.open_ground.distance(point) if self._meshed.size else np.inf
        for link, off_m in zip(near[:8].tolist(), aside_m[:8].tolist(), strict=True):
            if not network.is_open[link] and off_m < 0:
                break
            is_beside = network.is_open[link] and (network.verges_m[link] > 0 or off_m < 0.5) and off_m < to_area_m
            if is_beside and self._is_plain(shapely.shortest_line(point, network.lines[link]), link):
                return self._onto(link, xy)
        if to_area_m < LAST_M and self._is_plain(way_in := shapely.shortest_line(point, self.open_ground)):
            foot = np.array(way_in.coords[1])
            nodes, costs, _ = self._in_sight(foot)
            return Gateways(nodes, costs, foot[None])
        return NO_GATEWAYS

    def _is_plain(self, line: shapely.LineString, to_link: int | None = None) -> bool:
        """Whether a line over unmapped ground meets nothing that the map warns of. A tree can be driven round."""
        network = self.network
        met = (self.obstacles.features[n] for n in self.obstacles.near(np.array([line]), margins=False)[1])
        if any(feature.kind not in SMALL for feature in met):
            return False
        off_path = line
        if to_link is not None:
            off_path -= network.lines[to_link].buffer(network.half_widths_m[to_link] + 0.5)
        is_barred = ~network.is_open[network.index.query(off_path, "dwithin", 0.5)]
        return not (is_barred.any() or len(self.level.flanks.index.query(off_path, "intersects")))

    def _onto(self, link: int, xy: Array) -> Gateways:
        line, nodes = self.network.lines[link], self.network.links[link]
        share = line.project(shapely.Point(xy), normalized=True) if line.length else 0.0
        costs = self._link_costs[link] * np.array((share, 1 - share))
        foot = np.array((1 - share, share)) @ self.nodes[nodes]
        return Gateways(nodes[costs.argsort()], np.sort(costs), foot[None])

    def _in_sight(self, xy: Array) -> Gateways:
        if not self._meshed.size:
            return NO_GATEWAYS
        near = self._meshed[np.atleast_1d(self._tree.query(xy, k=min(16, len(self._meshed)))[1])]
        segments = np.stack(np.broadcast_arrays(xy, self.nodes[near]), axis=1)
        sight_lines = shapely.linestrings(segments)
        # From too near a wall no line lies in free space; then it is enough that a line passes through nothing.
        clear = shapely.covers(self.open_ground, sight_lines)
        if not clear.any():
            clear = shapely.length(sight_lines) < (2 * NODE_SPACING_M if self.level.paths_only else np.inf)
            clear[self.obstacles.near(sight_lines, margins=False)[0]] = False
        return Gateways(near[clear], self.cost_across(segments[clear]), np.empty((0, 2)))

    def cost_across(self, segments: Array) -> Array:
        """Of straight lines over open ground."""
        return OFF_CENTRE_COST * self._surface_costs(segments) + self._climbing_costs(segments)

    def towards(self, goal: Array, passable: Passable | None = None) -> "CostToGo":
        return CostToGo(self, goal, passable)

    def component_at(self, xy: Array) -> int | None:
        nodes = self.gateways(xy).nodes
        return int(self.components[nodes[0]]) if len(nodes) else None

    def connected(self, a: Array, b: Array) -> bool:
        return bool(set(self.components[self.gateways(a).nodes]) & set(self.components[self.gateways(b).nodes]))

    def holds(self, points: Array, verge_m: float = 0.0) -> Array:
        """Whether a robot fits at each point, on ground that it may use or within `verge_m` of that."""
        fits = shapely.contains_xy(self.open_ground, *points.T)
        if self.level.paths_only and not fits.all():
            network, spots = self.network, shapely.points(points)
            spot, link = network.index.query(spots, "dwithin", verge_m + KINDS["footpath"].size_m)
            is_on = shapely.dwithin(spots[spot], network.lines[link], network.half_widths_m[link] + verge_m)
            is_near = shapely.dwithin(self.open_ground, spots, verge_m)
            is_near[spot[is_on & network.is_open[link]]] = True
            fits[is_near] = self.obstacles.are_clear(spots[is_near])
        return fits

    def problem_at(self, xy: Array) -> str:
        """Why the robot cannot stand and wait at a point, or nothing if it can."""
        level, point = self.level, shapely.Point(xy)
        if not level.contains(xy):
            return "outside the map"
        if feature := level.solids.covering(xy) or level.hazards.covering(xy):
            return f"inside {feature.title}"
        if not level.paths_only:
            return "" if self.open_ground.dwithin(point, SNAP_M) else "too close to an obstacle or a hazard"
        if not self.obstacles.taken_from(point.buffer(SNAP_M, 2)).area:
            return "too close to an obstacle or a hazard"
        return "on a roadway" if self.is_roadway(xy[None])[0] else ""

    def is_roadway(self, points: Array) -> Array:
        """Where vehicles drive. A footpath through a car park is no such ground."""
        spots = shapely.points(points)
        is_roadway = ~np.isin(self.level.surfaces.kinds_at(points), (*PAVING, "gap", "lawn", "unknown", "closed", ""))
        is_roadway[self.level.roads.roadways.index.query(spots, "intersects")[0]] = True
        return is_roadway


@once_per_level
def roadmap_of(level: Level, profile: Profile) -> Roadmap:
    return Roadmap(level, profile)


def _areas(level: Level, profile: Profile) -> dict[int, shapely.Geometry]:
    """By layer, the ground that may be driven over in any direction."""
    if not level.paths_only:
        return {0: shapely.box(*level.bounds)}
    plazas, drawn = defaultdict[int, list[shapely.Geometry]](list), open_areas(level)
    for plaza in level.surfaces.features:
        if plaza.way and not plaza.way.nodes and not unfit(plaza, profile):
            flanks = level.flanks.shapes[level.flanks.index.query(plaza.drawn, "intersects")]
            drawn.append((plaza.layer, plaza.drawn - shapely.union_all(flanks)))
    for layer, shape in drawn:
        plazas[layer].append(shape)
    return {layer: shapely.union_all(shapes).buffer(JOINING_M, 1) for layer, shapes in plazas.items()}


class CostToGo:
    """For every node of a roadmap, the cost to one goal and the next node on the way."""

    def __init__(self, roadmap: Roadmap, goal: Array, passable: Passable | None = None) -> None:
        self._roadmap, self._goal, self._passable = roadmap, goal, passable
        self._last, count = self._gateways(goal), len(roadmap.nodes)
        usable = passable(roadmap.nodes[roadmap.links]) if passable else slice(None)
        links = np.concatenate((roadmap.links[usable], np.column_stack(np.broadcast_arrays(self._last.nodes, count))))
        costs = np.concatenate((roadmap.costs[usable], self._last.costs + 1e-6))
        graph = csr_array((costs, tuple(links.T)), shape=(count + 1,) * 2)  # the goal is the last node
        self._cost, self._following = dijkstra(graph, False, count, return_predecessors=True)

    def route_from(self, start: Array) -> Array | None:
        """The polyline from `start` to the goal, if there is one."""
        return self.follow(start)[0]

    def follow(self, start: Array) -> tuple[Array | None, list[int]]:
        """The route, and the nodes that it begins between and then passes."""
        nodes, first, last = self._roadmap.nodes, self._gateways(start), self._last
        totals = self._cost[first.nodes] + first.costs
        if not np.isfinite(totals).any():
            return None, []
        chain = [int(first.nodes[totals.argmin()])]
        while (following := int(self._following[chain[-1]])) < len(nodes):
            chain.append(following)
        behind = first.nodes.tolist() if len(first.foot) else []
        if (short_cut := self._short_cut(start, first, totals.min())) is not None:
            return short_cut, behind + chain
        return np.vstack((start, first.foot, nodes[chain], last.foot, self._goal)), behind + chain

    def _short_cut(self, start: Array, first: Gateways, cost: float) -> Array | None:
        """The way to a goal in plain sight, or nearer than the nodes are."""
        roadmap, last, straight = self._roadmap, self._last, np.array((start, self._goal))
        if roadmap.level.paths_only and not set(first.nodes) & set(last.nodes):  # it may be on another layer
            return None
        if self._passable and not self._passable(straight[None])[0]:
            return None
        line = shapely.LineString(straight)
        if roadmap.open_ground.covers(line):
            corners = np.linspace(start, self._goal, 2 + int(line.length / NODE_SPACING_M))
            pieces = np.stack((corners[:-1], corners[1:]), axis=1)
            return straight if roadmap.cost_across(pieces).sum() < cost + 1e-6 else None
        if len(last.foot) and line.length < norms(last.foot[0] - self._goal):
            return straight  # it has left the path for the door
        is_same_link = len(first.foot) and len(last.foot) and set(first.nodes) == set(last.nodes)
        return np.vstack((start, first.foot, last.foot, self._goal)) if is_same_link else None

    def _gateways(self, xy: Array) -> Gateways:
        """The roadmap's, less those beyond a blockage, unless the point is itself hemmed in."""
        nodes, costs, foot = gateways = self._roadmap.gateways(xy)
        if not self._passable:
            return gateways
        clear = self._passable(np.stack(np.broadcast_arrays(xy, self._roadmap.nodes[nodes]), axis=1))
        return Gateways(nodes[clear], costs[clear], foot) if clear.any() else gateways
