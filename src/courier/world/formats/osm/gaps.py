"""Joining a path's loose end to another path that it plainly leads to."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import shapely

from courier.core.geometry import norms
from courier.world.features import Feature, Way
from courier.world.formats.osm import tags as t
from courier.world.formats.osm.elements import Tags
from courier.world.formats.osm.graph import SAME_M, Edge, Graph
from courier.world.model import Level

WIDEST_M = 4.0
TOUCHING_M = 1.0  # the two paths overlap, so there is no ground between them
SIDES_M = 3.0  # between two ways that we made up, where roads of different widths meet
AHEAD = math.cos(math.radians(60))
DETOUR_M = 25.0  # two paths that are joined by a shorter way need no other


def bridge_gaps(
    graph: Graph, level: Level, plazas: Sequence[Feature], kerbs: Sequence[shapely.Geometry], nodes: Mapping[str, Tags]
) -> None:
    """`level` has all that a gap may not cross, but for the kerbs."""
    ends, edges, lines, _ = graph.segments()
    targets = shapely.STRtree([*lines, *(plaza.drawn for plaza in plazas)])
    likes = [*(edge.feature for edge in edges), *plazas]
    layers = level.solids, level.hazards, level.roads.centre_lines, level.flanks
    barriers = shapely.STRtree([*(shape for layer in layers for shape in layer.shapes), *kerbs])
    cuts, links = [], []
    for node, others in list(graph.edges.items()):
        if len(others) != 1:
            continue
        ((behind, own),) = others.items()
        tags, here = nodes.get(node, {}), shapely.Point(graph.xy[node])
        if own.way.barred or t.way(tags).barred or {"entrance", "noexit", "barrier", "kerb"} & tags.keys():
            continue
        near, found = None, targets.query(here, "dwithin", WIDEST_M)
        for gap_m, number in sorted(zip(shapely.distance(targets.geometries[found], here), found, strict=True)):
            edge = edges[number] if number < len(edges) else None
            if not edge and gap_m < 0.1:
                break
            if edge and node in ends[number]:
                continue
            near = near or graph.near(node, DETOUR_M)
            if edge and (edge.way.barred or near & set(ends[number])):
                continue
            line = shapely.shortest_line(here, targets.geometries[number])
            are_sides = bool(edge and not (edge.is_drawn or own.is_drawn))
            is_touching = gap_m < (SIDES_M if are_sides else TOUCHING_M)
            step, heading = np.subtract(*line.coords[::-1]), np.subtract(graph.xy[node], graph.xy[behind])
            leads_there = (
                step @ heading > AHEAD * gap_m * norms(heading) and own.way.verge and (not edge or edge.way.verge)
            )
            is_level = likes[number].layer == own.feature.layer or (are_sides and gap_m < TOUCHING_M)
            # A path may begin right at the end of a road, whose centre line must not count against it.
            short = shapely.LineString((line.coords[0], line.interpolate(max(0.0, gap_m - 0.15)).coords[0]))
            if is_level and (is_touching or leads_there) and not len(barriers.query(short, "intersects")):
                gap = replace(own.feature, kind="gap", width_m=0.0, name="", osm=_id(node, own))
                links.append((node, own._replace(is_drawn=False) if is_touching else Edge(gap, Way(), {}, False)))
                cuts.append((ends[number] if edge else None, line.coords[1]))
                break
    on_edges = iter(graph.split([(pair, xy) for pair, xy in cuts if pair]))
    joined, twins = set[frozenset[str]](), []
    for (node, edge), (pair, xy) in zip(links, cuts, strict=True):
        other = next(on_edges) if pair else graph.new_node(xy)
        if math.dist(graph.xy[node], graph.xy[other]) < SAME_M:
            twins.append((node, other))
        elif frozenset((node, other)) not in joined:
            joined.add(frozenset((node, other)))
            graph.add((node, other), edge)
    graph.merge(pair for pair in twins if graph.edges[pair[1]])


def _id(node: str, own: Edge) -> str:
    return own.feature.osm if node.startswith("+") else f"node/{node}"


def enter_plazas(graph: Graph, plazas: Sequence[Feature]) -> None:
    """A way joins an area on its own layer wherever it lies in it. A bridge does so only at a node of its outline."""
    nodes = {graph.xy[node]: node for node, others in graph.edges.items() if others}
    for plaza in plazas:
        for node in filter(None, map(nodes.get, map(tuple, shapely.get_coordinates(plaza.drawn).tolist()))):
            edges, inner = graph.edges[node].values(), plaza.drawn.buffer(-0.2, 1)
            if inner.area and all(edge.feature.layer != plaza.layer for edge in edges):
                inside = shapely.shortest_line(inner, shapely.Point(graph.xy[node])).coords[0]
                graph.add((node, graph.new_node(inside)), Edge(replace(plaza, kind="footpath"), Way(), {}, False))
