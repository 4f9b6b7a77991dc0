"""The ways that a road implies: its tagged sidewalks, the edges of a quiet one, and the links over it at crossings."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely

from courier.core.geometry import Array, norms, points_along
from courier.world.features import KINDS, Feature
from courier.world.formats.osm import tags as t
from courier.world.formats.osm.elements import Tags
from courier.world.formats.osm.graph import Edge, Graph

SIDEWALK_M = 2.0  # the width of one that gives none
BEYOND_KERB_M = 5.0  # how far a crossing that is only a node looks for a path on each side
FROM_JUNCTION_M = 2.0  # beyond the other road's edge, the robot may cross a quiet one
CROSS_EVERY_M = 30.0


class Road(NamedTuple):
    feature: Feature
    nodes: list[str]
    tags: Tags

    @property
    def is_quiet(self) -> bool:
        return self.feature.kind == "road"

    @property
    def side_m(self) -> float:
        """From its middle to that of the way along its side."""
        beyond_m = -KINDS["roadside"].size_m / 2 if self.is_quiet else SIDEWALK_M / 2
        return max(self.feature.half_width_m + beyond_m, 0.9)

    def heading_at(self, xy: Sequence[float]) -> Array:
        line = self.feature.drawn
        along_m = line.project(shapely.Point(xy)) + np.array((-1.0, 1.0))
        behind, ahead = points_along(shapely.get_coordinates(line), along_m)
        return (ahead - behind) / (norms(ahead - behind) + 1e-9)


class Roads:
    def __init__(self, roads: Sequence[Road]) -> None:
        self.all, self.tree = roads, shapely.STRtree([road.feature.drawn for road in roads])
        self.arms = defaultdict[str, list[tuple[Road, str]]](list)  # from each node, with the next node that way
        for road in roads:
            for a, b in pairwise(road.nodes):
                self.arms[a].append((road, b))
                self.arms[b].append((road, a))


def add_sides(graph: Graph, roads: Roads) -> None:
    """Each ends where it meets another road, but a sidewalk runs on over a quiet one."""
    bands = [road.feature.drawn.buffer(road.side_m - 0.01, 4) for road in roads.all]
    for road in roads.all:
        for sign, side in ((1, "left"), (-1, "right")):
            if not (edge := _side(road, side)):
                continue
            is_sidewalk = edge.feature.kind == "footpath"
            offset_m = road.feature.half_width_m + SIDEWALK_M / 2 if is_sidewalk else road.side_m
            line = _round_its_bends(road, graph, roads).offset_curve(sign * offset_m, quad_segs=4)
            others = [
                bands[number]
                for number in roads.tree.query(line, "dwithin", t.WIDEST_M / 2)
                if (other := roads.all[number]) is not road
                and not (is_sidewalk and other.is_quiet)
                and (other.feature.layer == road.feature.layer or set(other.nodes) & set(road.nodes))
                and bands[number].intersects(line)
            ]
            for part in shapely.get_parts(shapely.line_merge(line - shapely.union_all(others))):
                if part.length > 0.2:
                    graph.add(map(graph.new_node, part.simplify(0.03).coords), edge)


def _side(road: Road, side: str) -> Edge | None:
    like = replace(road.feature, limit_mps=0.0, width_m=0.0)
    if tags := t.sidewalk(road.tags, side):
        return Edge(replace(like, kind="footpath", width_m=t.width_m(tags) or SIDEWALK_M), t.way(tags), tags, False)
    return Edge(replace(like, kind="roadside"), t.way(road.tags), road.tags, False) if road.is_quiet else None


def _round_its_bends(road: Road, graph: Graph, roads: Roads) -> shapely.LineString:
    """Its line, with the first bit of any one road that carries it on. So their sides meet on the outside of a bend."""
    points = graph.points(road.nodes)
    for end in (0, -1):
        arms = roads.arms[road.nodes[end]]
        if len(arms) == 2 and len(onward := [node for other, node in arms if other is not road]) == 1:
            bit = points_along(np.array((points[end], graph.xy[onward[0]])), np.array([0.3]))
            points = np.vstack((points, bit) if end else (bit, points))
    return shapely.LineString(points)


def add_links(graph: Graph, roads: Roads, nodes: Mapping[str, Tags]) -> None:
    """From the middle of a road to the nearest way on each side, at each spot where it may be crossed."""
    segments, links = graph.segments(), []
    for node, road, osm in list(_crossing_spots(graph, roads, nodes)):
        here = np.array(graph.xy[node])
        left = road.heading_at(graph.xy[node])[::-1] * (-1, 1)
        is_tagged = t.is_crossing(nodes.get(node, {}))
        ends: list[Array | None] = []
        for out in (left, -left):
            if any(
                (graph.xy[other] - here) @ out > 0.3 * math.dist(graph.xy[other], here) for other in graph.edges[node]
            ):
                continue
            reach_m = road.feature.half_width_m + (BEYOND_KERB_M if is_tagged else SIDEWALK_M)
            ray = shapely.LineString((here + 0.5 * out, here + reach_m * out))
            met = [n for n in segments.tree.query(ray, "intersects") if segments.edges[n].feature.kind != "steps"]
            hits = shapely.get_coordinates(shapely.intersection(segments.lines[met], ray))
            ends.append(hits[norms(hits - here).argmin()] + 0.02 * out if len(hits) else None)
        if all(end is not None for end in ends):
            like = Feature(
                "footpath" if is_tagged else "roadside", shapely.Point(here), layer=road.feature.layer, osm=osm
            )
            links += [(node, end, Edge(like, t.way({} if is_tagged else road.tags), {}, False)) for end in ends]
    for node, end, edge in links:
        assert end is not None
        graph.add((node, graph.new_node(end.tolist())), edge)


def _crossing_spots(graph: Graph, roads: Roads, nodes: Mapping[str, Tags]) -> Iterator[tuple[str, Road, str]]:
    """Tagged nodes. On a quiet road also where a path comes to it, short of each junction, and now and then."""
    for road in roads.all:
        if road.is_quiet and not t.way(road.tags).barred and road.tags.get("service") != "parking_aisle":
            line = road.feature.drawn
            for share in np.linspace(0, 1, round(line.length / CROSS_EVERY_M) + 1)[1:-1]:
                yield graph.new_node(line.interpolate(share, normalized=True).coords[0]), road, road.feature.osm
    for node, arms in roads.arms.items():
        widest = max((road for road, _ in arms), key=lambda road: road.feature.half_width_m)
        if t.is_crossing(nodes.get(node, {})) or (len(arms) == 2 and widest.is_quiet and graph.edges[node]):
            yield node, widest, f"node/{node}"
        for road, onward in arms if len(arms) > 2 else ():
            if road.is_quiet and not t.way(road.tags).barred and all(other.is_quiet for other, _ in arms):
                away_m, line = widest.feature.half_width_m + FROM_JUNCTION_M, road.feature.drawn
                is_forward = (node, onward) in pairwise(road.nodes)
                along_m = line.project(shapely.Point(graph.xy[node])) + (away_m if is_forward else -away_m)
                if 0 < along_m < line.length:
                    yield graph.new_node(line.interpolate(along_m).coords[0]), road, road.feature.osm


def join_sides(graph: Graph) -> None:
    """A way that we made up shares no nodes, so it joins whatever it meets on its layer."""
    ends, edges, lines, tree = graph.segments()
    made = np.array([number for number, edge in enumerate(edges) if not edge.is_drawn], int)
    found, others = tree.query(lines[made], "intersects")
    pairs = [
        (a, b)
        for a, b in zip(made[found].tolist(), others.tolist(), strict=True)
        if (edges[b].is_drawn or a < b)
        and not set(ends[a]) & set(ends[b])
        and edges[a].feature.layer == edges[b].feature.layer
        and edges[b].feature.kind != "steps"
    ]
    first, second = lines[np.array(pairs, int).reshape(-1, 2).T]
    points = shapely.get_coordinates(shapely.shortest_line(first, second))[::2].tolist()
    nodes = graph.split([(ends[number], xy) for pair, xy in zip(pairs, points, strict=True) for number in pair])
    graph.merge(zip(nodes[::2], nodes[1::2], strict=True))
