"""The things on a map: their kinds, their shapes, and an index to find them by."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from courier.core.geometry import Array
from courier.core.profile import Smoothness
from courier.world.shapes import Bounds


class Role(Enum):
    SURFACE = auto()  # can be driven on, at a cost
    HAZARD = auto()  # must not be entered, and a lidar cannot see it
    SOLID = auto()  # stands in the way, and shows in a scan
    PASSAGE = auto()  # may be entered only with permission
    RULE = auto()  # says how to drive there
    LAND = auto()  # raises all that is on it


class Kind(NamedTuple):
    role: Role
    colour: str
    size_m: float  # the usual width of one drawn as a line, or diameter of one drawn as a point
    cost: float = np.inf  # of driving one metre on it
    height_m: float = 0.0


# Where two overlap, the later one is on top.
KINDS = {
    "unknown": Kind(Role.SURFACE, "#d4d4d8", 2.0, cost=4.0),
    "lawn": Kind(Role.SURFACE, "#bfdca5", 2.0, cost=4.0),
    "road": Kind(Role.SURFACE, "#b4b7bd", 6.0, cost=2.0),
    "roadside": Kind(Role.SURFACE, "#cfc4e6", 1.2, cost=1.0),  # the edge of a quiet road
    "floor": Kind(Role.SURFACE, "#f7f5f0", 2.0, cost=1.0),
    "plaza": Kind(Role.SURFACE, "#ece4d4", 6.0, cost=1.0),
    "footpath": Kind(Role.SURFACE, "#f5eedd", 2.5, cost=1.0),
    "taught": Kind(Role.SURFACE, "#bfe3d6", 2.0, cost=1.0),  # a way that was driven by hand
    "gap": Kind(Role.SURFACE, "#f3d98b", 1.5, cost=1.0),  # unmapped ground between two paths
    "closed": Kind(Role.SURFACE, "#f0b27a", 2.5, cost=50.0),  # and a hazard, but to a robot that is leaving it
    "water": Kind(Role.HAZARD, "#9ccbe8", 2.0),
    "steps": Kind(Role.HAZARD, "#e59a6b", 2.5),
    "cliff": Kind(Role.HAZARD, "#8a6f5a", 0.5),
    "railway": Kind(Role.HAZARD, "#7d7f8a", 3.0),
    "construction": Kind(Role.HAZARD, "#d8c98f", 2.0),
    "pit": Kind(Role.HAZARD, "#5c4a3d", 1.0),
    "keep_out": Kind(Role.HAZARD, "#e58b8b", 2.0),
    "keep_out_mask": Kind(Role.HAZARD, "#e58b8b", 2.0),  # like a zone, but no operator can lift it
    "street": Kind(Role.HAZARD, "#9a9ea6", 6.0),  # a road with traffic
    "slow": Kind(Role.RULE, "#f2c94c", 2.5),
    "speed_mask": Kind(Role.RULE, "#f2c94c", 2.5),
    "crossing": Kind(Role.PASSAGE, "#ffffff", 3.0),
    "narrow": Kind(Role.PASSAGE, "#d9c7f0", 1.8),
    "door": Kind(Role.PASSAGE, "#6fb7e8", 1.4),
    "lift": Kind(Role.PASSAGE, "#8fd0c4", 1.8),
    "building": Kind(Role.SOLID, "#b9a89a", 4.0, height_m=9.0),
    "wall": Kind(Role.SOLID, "#6d6862", 0.3, height_m=1.8),
    "hedge": Kind(Role.SOLID, "#5d8f4e", 0.7, height_m=1.2),
    "bench": Kind(Role.SOLID, "#93663f", 0.6, height_m=0.5),
    "bollard": Kind(Role.SOLID, "#44474d", 0.2, height_m=0.9),
    "tree": Kind(Role.SOLID, "#4c7a3f", 0.5, height_m=3.0),
    "block": Kind(Role.SOLID, "#c2703d", 0.4, height_m=0.5),
    "hill": Kind(Role.LAND, "#8a6f5a", 30.0),
}
ZONES = ("keep_out", "slow", "closed", "taught")  # the kinds that an operator can add and remove while the robot runs
SMALL = ("tree", "bollard", "bench")  # the solids that can be driven round without a path
PAVING = ("floor", "plaza", "footpath", "taught")  # the kinds that are meant for driving on
LIP_M = 0.03  # a block that is no higher is part of the ground


@dataclass(frozen=True)
class Way:
    """A feature's place in the graph of ways, and what it asks of whoever drives there.

    `nodes` names each point of a line. Two ways join where they share a name, and nowhere else.
    """

    nodes: tuple[str, ...] = ()
    barred: str = ""  # why no robot may use it
    step_m: float = 0.0  # the highest kerb
    incline_deg: float = 0.0
    smoothness: Smoothness = "excellent"
    verge: bool = True  # the ground beside it is level with it, as that beside a bridge or a ramp is not


@dataclass(frozen=True)
class Feature:
    """A thing on the map, drawn as an area, or as a line or point of some width."""

    kind: str
    drawn: shapely.Geometry
    width_m: float = 0.0
    name: str = ""
    speed_mps: float = 0.0  # in a slow zone, or of the fastest vehicle on a street
    limit_mps: float = 0.0  # a speed limit, which some drivers break. It gives a `road` traffic too
    layer: int = 0  # above or below the ground: a bridge, a tunnel
    osm: str = ""  # what it was made from, such as way/123
    way: Way | None = None
    heights_m: tuple[
        float, ...
    ] = ()  # above the land, or below it for a pit. Along a line there may be one for each end
    above_m: float = 0.0  # of a solid's underside
    speed_share: float = 0.0  # of the robot's top speed, where a speed mask gives no m/s

    @property
    def extent_m(self) -> tuple[float, float]:
        """Of a solid, from the ground to its underside and to its top."""
        return self.above_m, self.above_m + (self.heights_m[0] if self.heights_m else KINDS[self.kind].height_m)

    @property
    def is_a_lip(self) -> bool:
        return self.kind == "block" and self.extent_m[1] <= LIP_M

    def reaches(self, height_m: float) -> bool:
        """Whether a level plane so high above the ground cuts a solid."""
        return self.extent_m[0] <= height_m < self.extent_m[1]

    @property
    def has_traffic(self) -> bool:
        return self.kind == "street" or self.limit_mps > 0

    @property
    def title(self) -> str:
        """For messages."""
        if self.osm:
            return f"{self.name or f'the {self.kind}'} ({self.osm})"
        return self.name or f"something mapped as {self.kind}"

    @property
    def span(self) -> shapely.Geometry:
        """The ground that it covers, and none beyond its ends."""
        return self.drawn if self.drawn.area else self.drawn.buffer(self.half_width_m, 2, cap_style="flat")

    @property
    def half_width_m(self) -> float:
        return (self.width_m or KINDS[self.kind].size_m) / 2

    @cached_property
    def shape(self) -> shapely.Geometry:
        """The ground that it covers."""
        if self.kind == "hill":
            return self.drawn.buffer(self.half_width_m, quad_segs=8)
        if self.drawn.area > 0:
            return self.drawn
        rounded = isinstance(self.drawn, shapely.Point) or KINDS[self.kind].role is Role.SURFACE
        return self.drawn.buffer(self.half_width_m, quad_segs=4, cap_style="round" if rounded else "flat")


class Layer:
    """Features with an index, to find those near a spot without looking at the rest."""

    def __init__(self, features: list[Feature]) -> None:
        self.features = features
        self.shapes = np.array([feature.shape for feature in features], dtype=object)
        self.index = shapely.STRtree(self.shapes)

    def within(self, bounds: Bounds) -> list[Feature]:
        """The features that may reach into `bounds`, bottom one first."""
        return [self.features[i] for i in np.sort(self.index.query(shapely.box(*bounds)))]

    def covering(self, xy: Array) -> Feature | None:
        """The topmost feature at a point."""
        hits = self.index.query(shapely.Point(xy), predicate="intersects")
        return self.features[hits.max()] if len(hits) else None

    def kinds_at(self, points: Array) -> Array:
        """The kind of the topmost feature at each point, or an empty string."""
        point, feature = self.index.query(shapely.points(points), predicate="intersects")
        topmost = np.full(len(points), -1)
        np.maximum.at(topmost, point, feature)
        return self._kinds[topmost]

    @cached_property
    def _kinds(self) -> Array:
        return np.array([*(feature.kind for feature in self.features), ""])
