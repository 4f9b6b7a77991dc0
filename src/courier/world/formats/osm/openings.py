"""Where a way gets past what is drawn across it: over a bridge, through a tunnel or an archway, by a gap in a fence."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import shapely

from courier.world.features import KINDS, Feature, Role
from courier.world.formats.osm import tags as t
from courier.world.formats.osm.elements import Tags
from courier.world.formats.osm.graph import SAME_M, Graph
from courier.world.formats.osm.roads import Roads

OPENING_M = 2.5


class Openings:
    def __init__(self, graph: Graph, roads: Roads, plazas: Sequence[Feature], nodes: Mapping[str, Tags]) -> None:
        self._graph, self._roads, self._nodes = graph, roads, nodes
        self._segments = graph.segments()
        self._decks = [plaza for plaza in plazas if plaza.layer]

    def cut(self, things: Sequence[tuple[Feature, Tags]]) -> Iterator[Feature]:
        """The features, with their openings. The world is flat, so what lies under a bridge is cut away too."""
        drawn = [feature.drawn for feature, _ in things]
        trees = self._segments.tree, self._roads.tree, shapely.STRtree([deck.drawn for deck in self._decks])
        reach_m = [0.0 if feature.drawn.area else feature.half_width_m for feature, _ in things]
        met = {n for tree in trees for n in tree.query(drawn, "dwithin", reach_m)[0].tolist()} if things else set()
        for number, (feature, tags) in enumerate(things):
            is_in_the_way = number in met and KINDS[feature.kind].role is not Role.SURFACE
            if not (is_in_the_way and (openings := list(self._through(feature, tags)))):
                yield feature
                continue
            is_thin = feature.kind in ("wall", "hedge")
            left = (feature.drawn if is_thin else feature.shape) - shapely.union_all(openings)
            yield from (replace(feature, drawn=part) for part in shapely.get_parts(left) if not part.is_empty)

    def _through(self, feature: Feature, tags: Tags) -> Iterator[shapely.Geometry]:
        ends, edges, lines, tree = self._segments
        is_fence = feature.kind in ("wall", "hedge")
        holds_earth = tags.get("barrier") in ("retaining_wall", "city_wall")
        for number in tree.query(feature.shape, "intersects"):
            edge, line = edges[number], lines[number]
            if edge.way.barred or (feature.way and set(feature.way.nodes) & set(ends[number])):
                continue
            is_archway = feature.kind == "building" and t.is_covered(edge.tags)
            if edge.feature.layer != feature.layer or is_archway or t.is_vouched_for(edge.tags):
                yield replace(edge.feature, drawn=line).span
                yield from self._bends(ends[number], edge.feature)
            elif is_fence:
                for point in map(shapely.Point, shapely.get_coordinates(line & feature.drawn)):
                    node = next(
                        (n for n in ends[number] if point.dwithin(shapely.Point(self._graph.xy[n]), SAME_M)), ""
                    )
                    is_gate = {"barrier", "entrance", t.OVERRULED} & self._nodes.get(node, {}).keys()
                    if (not node or len(self._graph.edges[node]) > 1) and (is_gate or not holds_earth):
                        yield point.buffer(OPENING_M / 2, 2)
        for road in (self._roads.all[number] for number in self._roads.tree.query(feature.shape, "intersects")):
            is_archway = feature.kind == "building" and road.feature.drawn.intersects(feature.drawn.buffer(-0.5))
            if is_archway or (is_fence and not holds_earth and road.feature.drawn.crosses(feature.drawn)):
                yield road.feature.span
        yield from (deck.drawn for deck in self._decks if deck.layer != feature.layer and feature.kind != "steps")

    def _bends(self, ends: tuple[str, str], like: Feature) -> Iterator[shapely.Geometry]:
        """The wedge between two edges of one way."""
        for node in ends:
            if sum(edge.feature is like for edge in self._graph.edges[node].values()) > 1:
                yield shapely.Point(self._graph.xy[node]).buffer(like.half_width_m, 2)
