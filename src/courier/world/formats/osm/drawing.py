"""An export in metres and within its bounds, sorted into paths, roads and all other things."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np
import shapely

from courier.core.geometry import Array, Point
from courier.world.features import Feature
from courier.world.formats.osm import tags as t
from courier.world.formats.osm.areas import between, enclosed
from courier.world.formats.osm.elements import Element, Export, Tags
from courier.world.formats.osm.graph import Edge, Graph
from courier.world.formats.osm.roads import Road
from courier.world.shapes import Bounds, polygons

DROWNED_SHARE = 0.05  # of a cut water's shore: with more path than this in it, its missing side was guessed wrongly

log = logging.getLogger(__name__)


class Drawing:
    def __init__(self, export: Export, graph: Graph, bounds: Bounds, source: str) -> None:
        """The paths go into `graph`."""
        self._export, self._frame, self._source = export, shapely.box(*bounds), source
        self.graph, self.bounds = graph, bounds
        self.things: list[tuple[Feature, Tags]] = []
        self.roads: list[Road] = []
        self.kerbs: list[shapely.Geometry] = []
        self.buildings: list[Feature] = []  # those with a name, also where they begin above the ground
        for number, way in export.ways.items():
            if way.tags:
                self._add_way(f"way/{number}", way)
        for number, relation in export.relations.items():
            if relation.tags.get("type") == "multipolygon":
                ways = (export.ways[member] for member in dict.fromkeys(relation.members) if member in export.ways)
                outlines = [graph.points(run) for way in ways for run in self._runs(way.members)]
                self._add_area(f"relation/{number}", outlines, relation.tags | {"area": "yes"})
        for node, tags in export.nodes.items():
            if tags and (kind := t.point_kind(tags)) and (point := self._point(node)):
                self.things.append((Feature(kind, point, osm=f"node/{node}"), tags))

    def entrances(self) -> list[tuple[shapely.Point, bool]]:
        """Each with whether it is a main one."""
        return [
            (point, tags["entrance"] == "main")
            for node, tags in self._export.nodes.items()
            if tags.get("entrance") not in (None, "no", "emergency", "exit", "garage") and (point := self._point(node))
        ]

    def _point(self, node: str) -> shapely.Point | None:
        xy = self.graph.xy.get(node)
        return shapely.Point(xy) if xy and self._is_inside(xy) else None

    def _is_inside(self, xy: Point) -> bool:
        west, south, east, north = self.bounds
        return west <= xy[0] <= east and south <= xy[1] <= north

    def _runs(self, nodes: list[str]) -> list[list[str]]:
        """The stretches whose nodes are all in the export."""
        runs = (list(run) for is_known, run in groupby(nodes, self.graph.xy.__contains__) if is_known)
        return [[node for node, _ in groupby(run)] for run in runs if len({self.graph.xy[node] for node in run}) > 1]

    def _clipped(self, nodes: list[str]) -> Iterator[list[str]]:
        """The stretches inside the bounds, with a new node where one meets them."""
        graph, run = self.graph, list[str]()
        for a, b in pairwise(nodes):
            if self._is_inside(graph.xy[a]) and self._is_inside(graph.xy[b]):
                run += [b] if run else [a, b]
            elif (inside := shapely.LineString((graph.xy[a], graph.xy[b])) & self._frame).length > 0.01:
                first, last = sorted(inside.coords, key=lambda xy: np.hypot(*np.subtract(xy, graph.xy[a])))
                run = run or [a if self._is_inside(graph.xy[a]) else graph.new_node(first)]
                run.append(b if self._is_inside(graph.xy[b]) else graph.new_node(last))
            if run and run[-1] != b:
                yield run
                run = []
        if run:
            yield run

    def _add_way(self, osm: str, way: Element) -> None:
        runs, tags = self._runs(way.members), way.tags
        if len(way.members) > 3 and way.members[0] == way.members[-1]:
            self._add_area(osm, [self.graph.points(run) for run in runs], tags)
        if tags.get("barrier") == "kerb":
            self._add_kerb(runs, tags)
        if not (kind := t.line_kind(tags)):
            return
        for nodes in (inside for run in runs for inside in self._clipped(run)):
            line = shapely.LineString(self.graph.points(nodes))
            feature = Feature(kind, line, t.width_m(tags), layer=t.layer(tags), osm=osm)
            if kind in ("footpath", "steps"):
                self.graph.add(nodes, Edge(feature, t.way(tags), tags))
            elif kind in ("road", "street"):
                road = replace(feature, name=tags.get("name", ""), limit_mps=t.limit_mps(tags))
                self.roads.append(Road(road, nodes, tags))
            else:
                self.things.append((feature, tags))

    def _add_kerb(self, runs: list[list[str]], tags: Tags) -> None:
        """A path that shares a node with it goes over it."""
        kerb = {key: tags[key] for key in ("barrier", "kerb", "kerb:height", "height") if key in tags}
        for run in runs:
            self.kerbs.append(shapely.LineString(self.graph.points(run)))
            for node in run:
                if "kerb" not in (own := self._export.nodes.setdefault(node, {})):
                    own |= kerb | own

    def _add_area(self, osm: str, outlines: list[Array], tags: Tags) -> None:
        if not (kind := t.area_kind(tags)):
            return
        (area, loose), name = enclosed(outlines), tags.get("name", "") if kind == "building" else ""
        if kind == "building" and (loose or not outlines):
            log.warning("%s: left out the building '%s', whose outline is incomplete.", self._source, name or osm)
            return
        if kind == "water" and loose:
            area = self._cut_water(area, loose)
        is_whole = isinstance(area, shapely.Polygon) and self._frame.contains(area)
        way = t.way(tags) if kind == "plaza" else None
        parts = [area] if is_whole else polygons(area & self._frame)
        features = [Feature(kind, part, 0.0, name, layer=t.layer(tags), osm=osm, way=way) for part in parts]
        self.buildings += features if name else []
        if not (kind == "building" and t.is_overhead(tags)):
            self.things += [(feature, tags) for feature in features]

    def _cut_water(self, islands: shapely.Geometry, banks: list[Array]) -> shapely.Geometry:
        """Its banks, and all between them unless that would drown the paths on the ground."""
        water, segments = between(banks) ^ islands, self.graph.segments()
        on_the_ground = segments.lines[np.array([edge.feature.layer == 0 for edge in segments.edges], bool)]
        drowned_m = shapely.length(shapely.intersection(on_the_ground, water)).sum()
        shores = shapely.MultiLineString(banks).buffer(0.1, 1)
        return shores | water if drowned_m < DROWNED_SHARE * (water & self._frame).length else shores
