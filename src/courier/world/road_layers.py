"""A level's roads as ground to keep off: where vehicles drive, and where crossings and bridges lead over."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import shapely

from courier.world.features import Feature, Layer
from courier.world.passages import Passage
from courier.world.shapes import polygons

KERB_M = 0.2  # a crossing that is drawn this much short of the kerb still reaches it
CENTRE_LINE_M = 0.2  # wide enough to show in the planner's grid


class RoadLayers:
    def __init__(self, features: Sequence[Feature], crossings: Sequence[Passage]) -> None:
        self._roads, self._crossings = [f for f in features if f.has_traffic], crossings
        self._shared = [f for f in self._roads if f.kind == "road" and not f.drawn.area]
        self._ways = [f for f in features if f.way and not f.way.barred]

    @cached_property
    def roadways(self) -> Layer:
        """All that has traffic."""
        return Layer([replace(f, drawn=f.span) for f in self._roads])

    @cached_property
    def streets(self) -> list[Feature]:
        """The parts of the streets that are hazards."""
        return self._uncrossed([replace(f, drawn=f.shape) for f in self._roads if f.kind == "street"])

    @cached_property
    def middles(self) -> shapely.STRtree:
        """The lines of `centre_lines`, whole."""
        return shapely.STRtree([road.drawn for road in self._shared])

    @cached_property
    def centre_lines(self) -> Layer:
        """Of the roads that the robot may share with traffic. It keeps to one side, and changes only at a crossing."""
        return Layer(self._uncrossed([replace(f, drawn=replace(f, width_m=CENTRE_LINE_M).span) for f in self._shared]))

    def lowered(self, kerb_m: float) -> list[shapely.Geometry]:
        """The parts of the streets that crossings lead over, but for those whose way is tagged with a higher kerb."""
        raised = shapely.STRtree([f.drawn for f in self._ways if f.way and f.way.step_m > kerb_m])
        areas = [p.area for p in self._crossings if not len(raised.query(p.threshold, "intersects"))]
        streets = [f.shape for f in self._roads if f.kind == "street"]
        grown = shapely.buffer(np.array(areas, object), KERB_M, join_style="mitre")
        crossing, street = (index := shapely.STRtree(streets)).query(grown, "intersects")
        return list(polygons(shapely.intersection(grown[crossing], index.geometries[street])))

    def spans_over(self, feature: Feature) -> list[shapely.Geometry]:
        """The ways that pass over or under it."""
        met = (self._ways[i] for i in self._way_index.query(feature.shape, "intersects"))
        return [way.span for way in met if way.layer != feature.layer]

    @cached_property
    def _way_index(self) -> shapely.STRtree:
        return shapely.STRtree([way.drawn for way in self._ways])

    def _uncrossed(self, roads: list[Feature]) -> list[Feature]:
        """What is left of them beside the crossings, and beside the ways that go over or under them."""
        index = shapely.STRtree(shapely.buffer([p.area for p in self._crossings], KERB_M, join_style="mitre"))
        left = []
        for road in roads:
            safe = [*index.geometries[index.query(road.drawn, "intersects")], *self.spans_over(road)]
            left += [replace(road, drawn=part) for part in polygons(road.drawn - shapely.union_all(safe))]
        return left
