"""Gates, kerbs and the like, which OpenStreetMap draws as nodes on a way."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import shapely

from courier.core.geometry import points_along
from courier.world.features import Way
from courier.world.formats.osm import tags as t
from courier.world.formats.osm.elements import Tags
from courier.world.formats.osm.graph import Edge, Graph
from courier.world.formats.osm.roads import SIDEWALK_M, Roads

BARRIER_M = 1.0  # one holds for this far along each way from its node


def restrict_at_nodes(graph: Graph, roads: Roads, nodes: Mapping[str, Tags]) -> None:
    asked = {node: way for node, tags in nodes.items() if tags and (way := _asked(tags)) != Way()}
    on_roads = [node for node in asked if node in roads.arms and asked[node].barred and not t.is_crossing(nodes[node])]
    spots = {node: node for node in asked if graph.edges.get(node)} | _beside(on_roads, graph, roads)
    for spot, node in spots.items():
        stubs = [(spot, other) for other in graph.edges[spot]]
        tips = [points_along(graph.points(stub), np.array([BARRIER_M]))[0].tolist() for stub in stubs]
        for tip in graph.split(list(zip(stubs, tips, strict=True))):
            if edge := graph.edges[spot].get(tip):
                graph.add((spot, tip), _restricted(edge, asked[node], f"node/{node}"))


def _asked(tags: Tags) -> Way:
    """A door's tags are about going in, and the robot stops before it."""
    return Way() if "entrance" in tags and "barrier" not in tags else replace(t.way(tags), verge=True)


def _beside(on_roads: list[str], graph: Graph, roads: Roads) -> dict[str, str]:
    """A barrier on a road holds for the ways along its sides too. For each of their nodes, that of the barrier."""
    if not on_roads:
        return {}
    (ends, edges, lines, tree), cuts, owners = graph.segments(), [], []
    for node in on_roads:
        here, own = shapely.Point(graph.xy[node]), [road.feature for road, _ in roads.arms[node]]
        for number in tree.query(here, "dwithin", max(road.half_width_m for road in own) + SIDEWALK_M * 0.6):
            if not edges[number].is_drawn and edges[number].feature.osm in (road.osm for road in own):
                cuts.append((ends[number], shapely.shortest_line(lines[number], here).coords[0]))
                owners.append(node)
    return dict(zip(graph.split(cuts), owners, strict=True))


def _restricted(edge: Edge, asked: Way, osm: str) -> Edge:
    if edge.way.barred and not asked.barred:
        return edge
    way = replace(edge.way, barred=asked.barred, step_m=max(edge.way.step_m, asked.step_m))
    return edge._replace(feature=replace(edge.feature, osm=osm), way=way)
