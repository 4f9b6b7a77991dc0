"""Our own world YAML, read and written. docs/worlds.md describes it."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import shapely
from pydantic import Field, field_validator, model_validator

from courier.errors import InputError, suggestion
from courier.files import Frozen, Stored, validate, write_yaml
from courier.geometry import Pose
from courier.world.datum import Datum
from courier.world.model import KINDS, MAX_SIDE_M, Coordinate, Feature, Level, Marker, Place, World, polygons

BORDER_M = 5.0  # round the features, where the file gives no bounds

_Point = tuple[Coordinate, Coordinate]
_Box = tuple[Coordinate, Coordinate, Coordinate, Coordinate]
_Ring = Annotated[list[_Point], Field(min_length=3)]


class _FeatureEntry(Frozen):
    kind: str
    name: str = ""
    box: _Box | None = None
    outline: _Ring | None = None
    holes: list[_Ring] = Field(default_factory=list)
    line: Annotated[list[_Point], Field(min_length=2)] | None = None
    at: list[_Point] | None = None
    width: float | None = Field(None, ge=0.001, le=MAX_SIDE_M)

    @field_validator("kind")
    @classmethod
    def _known_kind(cls, typed: str) -> str:
        kind = typed.strip().casefold().replace("-", "_").replace(" ", "_")
        if kind not in KINDS:
            raise ValueError(f"unknown kind.{suggestion(kind, KINDS)}")
        return kind

    @field_validator("at", mode="before")
    @classmethod
    def _one_or_many(cls, at: Any) -> Any:
        return [at] if isinstance(at, list) and at and not isinstance(at[0], list) else at

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        if sum(shape is not None for shape in (self.box, self.outline, self.line, self.at)) != 1:
            raise ValueError("give exactly one of box, outline, line and at")
        if self.holes and not self.outline:
            raise ValueError("holes need an outline")
        for drawn in self.geometries():
            if not drawn.is_valid:
                raise ValueError(f"the {self.kind} is not a proper shape: {shapely.is_valid_reason(drawn)}")
        return self

    def geometries(self) -> list[shapely.Geometry]:
        if self.box:
            return [shapely.box(*self.box)]
        if self.outline:
            return [shapely.Polygon(self.outline, self.holes)]
        return [shapely.LineString(self.line)] if self.line else [shapely.Point(xy) for xy in self.at or ()]


class _MarkerEntry(Frozen):
    id: int = Field(ge=0, le=99)
    at: _Point
    facing_deg: float = Field(ge=-360, le=360)


class _WorldFile(Stored):
    name: str = ""
    credit: str = ""
    datum: Datum | None = None
    bounds: _Box | None = None
    places: dict[str, _Point] = Field(default_factory=dict)
    markers: dict[str, _MarkerEntry] = Field(default_factory=dict)  # by the name of their place
    features: list[_FeatureEntry] = Field(default_factory=list)

    @field_validator("places")
    @classmethod
    def _distinct_names(cls, places: dict[str, _Point]) -> dict[str, _Point]:
        taken = {""}
        for name in places:
            if name.strip() in taken:
                raise ValueError(f"each place needs a name of its own, and '{name}' is not one")
            taken.add(name.strip())
        return places


def parse_world(content: dict[str, Any], path: Path) -> World:
    file = validate(_WorldFile, content, path)
    features = tuple(
        Feature(entry.kind, drawn, entry.width or 0.0, entry.name)
        for entry in file.features
        for drawn in entry.geometries()
    )
    places = _with_markers([Place(name.strip(), *xy) for name, xy in file.places.items()], file.markers, path)
    everything = [feature.shape for feature in features] + [shapely.Point(place.xy) for place in places]
    if not everything and not file.bounds:
        raise InputError(f"{path} has no bounds, features or places.")
    bounds = file.bounds or tuple(shapely.total_bounds(everything) + BORDER_M * np.array((-1, -1, 1, 1)))
    return World(file.name or path.stem, (Level(bounds, features),), places, file.datum, file.credit)


def _with_markers(places: list[Place], entries: dict[str, _MarkerEntry], path: Path) -> tuple[Place, ...]:
    named, owners = {place.name: place for place in places}, dict[int, str]()
    for typed, entry in entries.items():
        if (name := typed.strip()) not in named:
            raise InputError(f"{path} has a marker for '{name}', which is no place.{suggestion(name, named)}")
        if owners.setdefault(entry.id, name) != name:
            raise InputError(f"{path} gives marker {entry.id} to both '{owners[entry.id]}' and '{name}'.")
        pose = Pose(*entry.at, math.radians(entry.facing_deg))
        if pose.to(Pose.at(named[name].xy)).x <= 0:
            raise InputError(f"{path}: the marker of '{name}' has its back to it. Facing east is 0, and north 90.")
        named[name] = replace(named[name], marker=Marker(entry.id, pose))
    return tuple(named.values())


def save_world(world: World, path: Path) -> None:
    """Write a world in our YAML, to the millimetre."""
    (level,) = world.levels
    content = {
        "name": world.name,
        "credit": world.credit,
        "datum": world.datum.model_dump() if world.datum else None,
        "bounds": _rounded(level.bounds),
        "places": {place.name: _rounded(place.xy) for place in world.places},
        "markers": {place.name: _marker_entry(place.marker) for place in world.places if place.marker},
        "features": [entry for feature in level.features for entry in _entries(feature)],
    }
    write_yaml(path, {key: value for key, value in content.items() if value})


def _marker_entry(marker: Marker) -> dict[str, Any]:
    return {"id": marker.id, "at": _rounded(marker.pose.xy), "facing_deg": _rounded(math.degrees(marker.pose.yaw))}


def _entries(feature: Feature) -> list[dict[str, Any]]:
    drawn = shapely.set_precision(feature.drawn, 0.001)  # rounding alone could make an outline cross itself
    shapes: list[dict[str, Any]]
    if feature.drawn.area > 0:
        shapes = [
            {"outline": _rounded(part.exterior.coords[:-1]), "holes": [_rounded(r.coords[:-1]) for r in part.interiors]}
            for part in polygons(drawn)
        ]
    elif isinstance(drawn, shapely.Point):
        shapes = [{"at": _rounded(drawn.coords[0])}]
    else:
        shapes = [{"line": _rounded(part.coords)} for part in shapely.get_parts(drawn) if not part.is_empty]
    common = {"kind": feature.kind, "name": feature.name, "width": feature.width_m}
    return [{key: value for key, value in (common | shape).items() if value} for shape in shapes]


def _rounded(values: Any) -> Any:
    return np.round(np.asarray(values, dtype=float), 3).tolist()
