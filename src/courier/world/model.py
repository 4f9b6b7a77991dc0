"""One world model, whatever the source. Coordinates are metres east and north of the datum, on every floor."""

import itertools
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import Annotated, Any, TypeVar, cast

import numpy as np
import shapely
from pydantic import Field

from courier.core.errors import InputError
from courier.core.geometry import Array, Pose
from courier.core.messages import Zone
from courier.world.datum import Datum
from courier.world.elevation import Elevation
from courier.world.features import KINDS, PAVING, ZONES, Feature, Layer, Role
from courier.world.passages import Passage
from courier.world.relief import Relief
from courier.world.road_layers import RoadLayers
from courier.world.shapes import Bounds, polygons

MAX_SIDE_M = 10_000

Coordinate = Annotated[float, Field(ge=-1e7, le=1e7)]  # as a file may give it: room for UTM

OFF_PATH_MPS = 0.8  # on any other ground, where the robot keeps to the paths
ON_CLOSED_M, OFF_CLOSED_M = 0.4, 0.9  # from its middle: a robot is on a closed path, and has left it
FLANK_M = 3.0
GROUND_COST = 2.5  # of ground that the map says nothing about, where it has footpaths to prefer


@dataclass(frozen=True)
class Level:
    """One floor. The robot keeps inside its bounds."""

    bounds: Bounds
    features: tuple[Feature, ...] = ()
    name: str = ""
    leaving: tuple[Feature, ...] = ()  # the closed paths that the robot is on
    paths_only: bool = False  # ground that it says nothing about is not for driving on
    elevation: Elevation | None = None

    def __post_init__(self) -> None:
        west, south, east, north = self.bounds
        if not (east > west and north > south):
            raise InputError(f"The bounds {list(self.bounds)} enclose nothing: give west, south, east, north.")
        if (side := max(east - west, north - south)) > MAX_SIDE_M:
            raise InputError(f"The world is {side / 1000:.1f} km across; the limit is {MAX_SIDE_M // 1000} km.")

    def having(self, role: Role) -> list[Feature]:
        """The features of a role, bottom one first."""
        order = {name: rank for rank, (name, kind) in enumerate(KINDS.items()) if kind.role is role}
        return sorted((f for f in self.features if f.kind in order), key=lambda f: order[f.kind])

    @cached_property
    def surfaces(self) -> Layer:
        return Layer(self.having(Role.SURFACE))

    @cached_property
    def hazards(self) -> Layer:
        others = [f for f in self.having(Role.HAZARD) if f.kind != "street"]
        closed = (path for path in self._closed if path not in self.leaving)
        return Layer([*self.roads.streets, *self.relief.cliffs, *others, *closed])

    @cached_property
    def relief(self) -> Relief:
        return Relief(self.features, self.roads, self.elevation)

    @cached_property
    def roads(self) -> RoadLayers:
        return RoadLayers(self.features, self.crossings)

    @cached_property
    def flanks(self) -> Layer:
        """Steps, with the slope on each side that they were built to climb."""
        steps = (f for f in self.features if f.kind == "steps")
        return Layer([f if f.drawn.area else replace(f, width_m=2 * (f.half_width_m + FLANK_M)) for f in steps])

    @cached_property
    def passages(self) -> dict[str, Passage]:
        """By name."""
        return {f.name: Passage(f.kind, f.name, f.drawn, 2 * f.half_width_m, f.osm) for f in self.having(Role.PASSAGE)}

    @cached_property
    def crossings(self) -> list[Passage]:
        return [passage for passage in self.passages.values() if passage.kind == "crossing"]

    @cached_property
    def lifts(self) -> list[Passage]:
        return [passage for passage in self.passages.values() if passage.kind == "lift"]

    def passages_near(self, xy: Array, within_m: float) -> list[Passage]:
        passages = list(self.passages.values())
        return [passages[i] for i in self._passage_index.query(shapely.Point(xy), "dwithin", within_m)]

    def passages_on(self, path: shapely.LineString) -> list[tuple[float, Passage]]:
        """The passages that a path goes through, in order, each with the distance along it to their threshold."""
        passages = list(self.passages.values())
        met = ((p, p.threshold & path) for p in (passages[i] for i in self._passage_index.query(path, "intersects")))
        hits = [
            (path.project(shapely.points(shapely.get_coordinates(at))).min(), p) for p, at in met if not at.is_empty
        ]
        return sorted(hits, key=lambda hit: hit[0])

    @cached_property
    def _passage_index(self) -> shapely.STRtree:
        return shapely.STRtree([passage.area for passage in self.passages.values()])

    @cached_property
    def solids(self) -> Layer:
        return Layer([solid for solid in self.having(Role.SOLID) if not solid.is_a_lip])

    @cached_property
    def ground_cost(self) -> float:
        if self.paths_only:
            return KINDS["lawn"].cost
        return GROUND_COST if any(f.kind in ("footpath", "plaza", "taught") for f in self.features) else 1.0

    @cached_property
    def paving(self) -> shapely.Geometry:
        """All the ground that is meant for driving on."""
        return shapely.union_all([f.shape for f in self.surfaces.features if f.kind in PAVING])

    @cached_property
    def zones(self) -> tuple[Feature, ...]:
        return tuple(feature for feature in self.features if feature.kind in ZONES)

    @cached_property
    def _closed(self) -> tuple[Feature, ...]:
        return tuple(zone for zone in self.zones if zone.kind == "closed")

    def with_areas(self, kind: str, outlines: Iterable[Array]) -> "Level":
        """The level with these in place of its own of that kind. If they cover the same ground, it is this very one."""
        shapes = polygons(shapely.make_valid([shapely.Polygon(outline) for outline in outlines]))
        before = shapely.union_all([zone.shape for zone in self.zones if zone.kind == kind])
        if before.symmetric_difference(shapely.union_all(shapes)).area < 1e-6:
            return self
        others = (feature for feature in self.features if feature.kind != kind)
        return replace(self, features=(*others, *(Feature(kind, shape) for shape in shapes)))

    def for_robot_at(self, xy: Array) -> "Level":
        """A path that has closed under the robot is dear to it, but no hazard, until it has left."""
        leaving = tuple(
            path
            for path in self._closed
            if path.shape.dwithin(shapely.Point(xy), OFF_CLOSED_M if path in self.leaving else ON_CLOSED_M)
        )
        return self if leaving == self.leaving else replace(self, leaving=leaving)

    def contains(self, xy: Array) -> bool:
        return bool(self.bounds[0] <= xy[0] <= self.bounds[2] and self.bounds[1] <= xy[1] <= self.bounds[3])


Derivation = TypeVar("Derivation", bound=Callable[..., Any])


def once_per_level(derive: Derivation) -> Derivation:
    """Keep the result with the level. `functools.cache` would hash all its features at each call."""

    @wraps(derive)
    def derived(level: Level, *others: Hashable) -> Any:
        kept = vars(level).setdefault(derive.__name__, {})
        if others not in kept:
            kept[others] = derive(level, *others)
        return kept[others]

    return cast(Derivation, derived)


@dataclass(frozen=True)
class Marker:
    """An upright ArUco marker. Its yaw points out of its face."""

    id: int
    pose: Pose


@dataclass(frozen=True)
class Place:
    """Where it has a marker, the robot ends its drive square to that."""

    name: str
    x: float
    y: float
    level: int = 0
    marker: Marker | None = None

    @property
    def xy(self) -> Array:
        return np.array((self.x, self.y))


@dataclass(frozen=True)
class World:
    name: str
    levels: tuple[Level, ...]
    places: tuple[Place, ...] = ()
    datum: Datum | None = None
    credit: str = ""
    cells: dict[str, int] = field(default_factory=dict, hash=False)  # for a ROS map: how many there are of each class

    @property
    def markers(self) -> tuple[Marker, ...]:
        return tuple(place.marker for place in self.places if place.marker)

    def level_of(self, marker: Marker) -> int:
        return next((place.level for place in self.places if place.marker and place.marker.id == marker.id), 0)

    @property
    def chargers(self) -> tuple[Place, ...]:
        return tuple(place for place in self.places if place.name.casefold().startswith("charger"))

    def with_zones(self, zones: Sequence[Zone]) -> "World":
        """With these zones and taught ways instead of its own. A level that stays as it was is not copied."""
        levels = list(self.levels)
        for n, kind in itertools.product(range(len(levels)), ("keep_out", "closed", "taught")):
            levels[n] = levels[n].with_areas(kind, (z.outline for z in zones if (z.level, z.kind) == (n, kind)))
        return replace(self, levels=tuple(levels))

    def with_places(self, places: Iterable[Place]) -> "World":
        """The world with these places instead of its own. One that has not moved keeps its marker, by any name."""
        markers = {(place.x, place.y, place.level): place.marker for place in self.places if place.marker}
        return replace(self, places=tuple(replace(p, marker=markers.get((p.x, p.y, p.level))) for p in places))
