"""Our own world YAML, read and written. docs/worlds.md describes it."""

import math
import os
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import shapely
from pydantic import Field, FiniteFloat, field_validator, model_validator

from courier.core.errors import InputError, suggestion
from courier.core.files import Frozen, Stored, named_file, validate, write_text, write_yaml
from courier.core.geometry import Array, Pose, norms, rigid_fit
from courier.world.datum import Datum
from courier.world.elevation import MAX_SIDE, Elevation
from courier.world.features import KINDS, Feature, Role, Way
from courier.world.floors import MAX_FLOORS, stacked
from courier.world.formats.approval import held_to, osm_id
from courier.world.formats.feature_entry import Box, FeatureEntry, Name, Point
from courier.world.formats.masks import SpeedMask, keep_out_areas, speed_areas
from courier.world.formats.osm.reading import read_osm
from courier.world.formats.rosmap import read_ros_map
from courier.world.formats.yaml_editing import one_line
from courier.world.model import MAX_SIDE_M, Level, Marker, Place, World
from courier.world.overlay import SAME_WALL_M, by_datums, merged, moved
from courier.world.places import spread_places
from courier.world.shapes import polygons

BORDER_M = 5.0  # round the features, where the file gives no bounds
LEAST_SPREAD_M = 1.0  # of the points that align a map

_SECTIONS = ("hide", "places", "markers", "features", "floors", "overrule")  # which may be left empty


class _MarkerEntry(Frozen):
    id: int = Field(ge=0, le=99)
    at: Point
    facing_deg: float = Field(ge=-360, le=360)


class _Pair(Frozen):
    map: Point
    world: Point


class _Alignment(Frozen):
    """Where a ROS map's frame lies in the world's."""

    at: Point = (0.0, 0.0)
    turn_deg: float = Field(0.0, ge=-360, le=360)
    pairs: Annotated[list[_Pair], Field(min_length=2)] | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.pairs) == bool(self.model_fields_set - {"pairs"}):
            raise ValueError("give either at and turn_deg, or pairs")
        if self.pairs:
            points, targets = self._paired()
            if (spread_m := float(norms(np.ptp(points, axis=0)))) < LEAST_SPREAD_M:
                raise ValueError(f"the pairs must be at least {LEAST_SPREAD_M:g} m apart")
            misses = norms(self.pose.apply(points) - targets)
            if misses.max() > SAME_WALL_M + 0.02 * spread_m:
                raise ValueError(
                    f"the pairs do not fit together: number {misses.argmax() + 1} is {misses.max():.1f} m off"
                )
        return self

    def _paired(self) -> Array:
        return np.array([(pair.map, pair.world) for pair in self.pairs or ()]).swapaxes(0, 1)

    @property
    def pose(self) -> Pose:
        return rigid_fit(*self._paired()) if self.pairs else Pose(*self.at, math.radians(self.turn_deg))


class _Grid(Frozen):
    """Rows of heights from the south, with the first at `at`."""

    at: Point
    cell: float = Field(ge=0.5, le=MAX_SIDE_M)
    heights: list[Annotated[list[FiniteFloat], Field(min_length=2, max_length=MAX_SIDE)]] = Field(
        min_length=2, max_length=MAX_SIDE
    )

    @model_validator(mode="after")
    def _is_square(self) -> Self:
        if len(set(map(len, self.heights))) > 1:
            raise ValueError("each row of heights must be as long as the first")
        return self


class WorldFile(Stored):
    name: Name = ""
    credit: str = ""
    datum: Datum | None = None
    bounds: Box | None = None
    osm: str = ""
    ros_map: str = ""
    align: _Alignment | None = None
    keep_out_mask: str = ""  # these two are Nav2's, and lie as the ROS map does
    speed_mask: SpeedMask | None = None
    elevation: str | _Grid = ""  # a GeoTIFF, or the heights themselves
    paths_only: bool | None = None  # by default, if there is an export underneath
    overrule: dict[str, Literal["open", "closed"]] = Field(default_factory=dict)  # by id in the export
    approved: list[str] | None = None  # of the export's ways, by id. The robot then uses no others
    hide: list[str] = Field(default_factory=list)  # places that come with the maps
    places: dict[Name, Point] = Field(default_factory=dict)
    markers: dict[str, _MarkerEntry] = Field(default_factory=dict)  # by the name of their place
    features: list[FeatureEntry] = Field(default_factory=list)
    floors: list["WorldFile"] = Field(default_factory=list, max_length=MAX_FLOORS)  # above the ground, lowest first

    @model_validator(mode="before")
    @classmethod
    def _empty_sections(cls, content: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in content.items() if value is not None or key not in _SECTIONS}

    @field_validator("hide", mode="before")
    @classmethod
    def _one_or_many(cls, names: Any) -> Any:
        return [names] if isinstance(names, str) else names

    @field_validator("approved", mode="before")
    @classmethod
    def _none_yet(cls, names: Any) -> Any:
        """A key with nothing after it approves nothing. It must not pass for no rule at all."""
        return [] if names is None else [names] if isinstance(names, str) else names

    @field_validator("overrule", mode="before")
    @classmethod
    def _ids(cls, typed: Any) -> Any:
        if not isinstance(typed, dict):
            return typed
        verdicts = {}
        for name, verdict in typed.items():
            if not (osm := osm_id(name)):
                raise ValueError(f"'{name}' is no OpenStreetMap id. Write it as way/123, node/123 or relation/123")
            verdicts[osm] = verdict.strip().lower() if isinstance(verdict, str) else verdict
        return verdicts

    @field_validator("places")
    @classmethod
    def _distinct_names(cls, places: dict[str, Point]) -> dict[str, Point]:
        taken = {""}
        for name in places:
            if name.strip() in taken:
                raise ValueError(f"each place needs a name of its own, and '{name}' is not one")
            taken.add(name.strip())
        return places

    @model_validator(mode="after")
    def _something_to_align(self) -> Self:
        if self.align and not self.ros_map:
            raise ValueError("align says where a ROS map lies, but there is no ros_map")
        if (self.keep_out_mask or self.speed_mask or self.approved is not None) and not (self.osm or self.ros_map):
            raise ValueError("masks and approved are about a map underneath, but there is no osm or ros_map")
        if self.approved is not None and self.paths_only is False:
            raise ValueError("with approved ways the robot keeps to paths")
        if self.overrule and not self.osm:
            raise ValueError("overrule is about the ids of an export, but there is no osm")
        if self.osm and self.paths_only is False:
            raise ValueError("over an export the robot keeps to paths. Draw a plaza where it may drive freely")
        return self

    @field_validator("floors")
    @classmethod
    def _plain_floors(cls, floors: list["WorldFile"]) -> list["WorldFile"]:
        if any(floor.floors or floor.datum or floor.osm for floor in floors):
            raise ValueError("a floor has no floors, datum or osm of its own")
        raised = (e for floor in floors for e in floor.features if e.height and KINDS[e.kind].role is not Role.SOLID)
        if any(floor.elevation for floor in floors) or any(raised):
            raise ValueError("an upper floor is level: it takes no elevation, hill, ramp or terrace")
        return floors


def parse_world(content: dict[str, Any], path: Path) -> World:
    file = validate(WorldFile, content, path)
    return laid_over(read_maps(file, path), file, path)


def read_maps(file: WorldFile, path: Path) -> World | None:
    """The maps that the file names, as one world in the file's frame."""
    drawn = read_osm(named_file(path, "osm", file.osm), file.overrule) if file.osm else None
    scanned = read_ros_map(named_file(path, "ros_map", file.ros_map)) if file.ros_map else None
    frame = file.datum or (drawn.datum if drawn else scanned.datum if scanned and not file.align else None)
    if frame and not file.datum and (file.places or file.markers or file.features or file.bounds or file.align):
        raise InputError(
            f"{path} needs a datum, or a newer map would move everything in it. To keep the present map's frame, "
            f"add the line  datum: {{latitude: {frame.latitude}, longitude: {frame.longitude}}}"
        )
    if scanned and drawn and not (scanned.datum or file.align):
        raise InputError(f"{path}: {file.ros_map} has no datum, so say with `align` where it lies on {file.osm}.")
    if drawn:
        drawn = moved(drawn, _pose_by_datum(drawn, frame, path))
    pose = file.align.pose if file.align else _pose_by_datum(scanned, frame, path) if scanned else Pose()
    if scanned:
        scanned = moved(scanned, pose)
    if drawn and scanned:
        if not shapely.box(*drawn.levels[0].bounds).intersects(shapely.box(*scanned.levels[0].bounds)):
            raise InputError(f"{path}: {file.ros_map} lies wholly outside {file.osm}. Are they of the same site?")
        drawn = replace(drawn, levels=(merged(drawn.levels[0], scanned.levels[0]),), cells=scanned.cells)
    if not (maps := drawn or scanned):
        return None
    level = maps.levels[0] if file.approved is None else held_to(maps.levels[0], file.approved, path)
    masked = keep_out_areas(path, file.keep_out_mask) if file.keep_out_mask else []
    masked += speed_areas(path, file.speed_mask) if file.speed_mask else []
    if masked:
        placed = (replace(f, drawn=shapely.transform(f.drawn, pose.apply)) for f in masked)
        level = replace(level, features=(*level.features, *placed))
    return replace(maps, datum=frame, levels=(level,))


def _pose_by_datum(source: World, frame: Datum | None, path: Path) -> Pose:
    if not (source.datum and frame):
        return Pose()
    if not math.hypot(*frame.to_map(source.datum.latitude, source.datum.longitude)) <= MAX_SIDE_M:
        raise InputError(
            f"{path}: the map '{source.name}' is over {MAX_SIDE_M // 1000} km from the datum. Is it of this site?"
        )
    return by_datums(source.datum, frame)


def reference(source: Path, path: Path) -> dict[str, str]:
    """The key and value with which the world at `path` names a map."""
    key = "ros_map" if source.suffix.lower() in (".yaml", ".yml") else "osm"
    return {key: relative(source, path)}


def relative(source: Path, path: Path) -> str:
    return os.path.relpath(source.parent.resolve() / source.name, path.resolve().parent)


def laid_over(maps: World | None, file: WorldFile, path: Path) -> World:
    """The file's own places and features on top of its maps, and its floors above that."""
    ground = _one_level(maps, file, path)
    floors = (floor.model_copy(update={"datum": ground.datum}) for floor in file.floors)
    upper = [(floor.name, _one_level(read_maps(floor, path), floor, path, spread=False)) for floor in floors]
    return stacked(ground, upper, path)


def _one_level(maps: World | None, file: WorldFile, path: Path, spread: bool = True) -> World:
    """With `spread`, a level that names no places is given some."""
    features = tuple(feature for entry in file.features for feature in entry.features())
    own = [Place(name.strip(), *xy) for name, xy in file.places.items()]
    if maps is None:
        everything = [feature.shape for feature in features] + [shapely.Point(place.xy) for place in own]
        if not everything and not file.bounds:
            raise InputError(f"{path} has no bounds, features or places.")
        bounds = file.bounds or tuple(shapely.total_bounds(everything) + BORDER_M * np.array((-1, -1, 1, 1)))
        maps = World("", (Level(bounds),))
    level = maps.levels[0]
    if features or file.bounds or file.paths_only:  # or else it keeps the roadmap that its places were chosen by
        paths_only = level.paths_only or bool(file.paths_only)
        level = Level(file.bounds or level.bounds, level.features + features, paths_only=paths_only)
    if file.elevation:
        level = replace(level, elevation=_elevation(file.elevation, file.datum or maps.datum, level.bounds, path))
    replaced = {name.strip().casefold() for name in (*file.hide, *file.places)}
    given = maps.places or (spread_places(level) if spread and not own else ())
    places = _with_markers(
        [place for place in given if place.name.casefold() not in replaced] + own, file.markers, path
    )
    return World(
        file.name or path.stem, (level,), places, file.datum or maps.datum, file.credit or maps.credit, maps.cells
    )


def _elevation(given: str | _Grid, datum: Datum | None, bounds: Box, path: Path) -> Elevation:
    if isinstance(given, _Grid):
        return Elevation(given.at, given.cell, np.array(given.heights))
    if not datum:
        raise InputError(f"{path} needs a datum, to say where on {given} it lies.")
    from courier.world.formats.geotiff import read_elevation  # it brings GDAL

    return read_elevation(named_file(path, "elevation", given), datum, bounds)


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


def save_overlay(
    path: Path,
    source: Path,
    datum: Datum | None,
    places: Iterable[Place] = (),
    features: Iterable[Feature] = (),
    elevation: Path | None = None,
) -> None:
    """Write a world that lies over an OpenStreetMap export or a ROS map."""
    head = {
        "format": 1,
        "name": source.name.split(".")[0],
        **reference(source, path),
        "elevation": elevation and relative(elevation, path),
        "datum": datum and datum.model_dump(),
    }
    lines = [
        *(one_line({key: value}) for key, value in head.items() if value),
        "places:  # Name: [x, y]",
        *(f"  {one_line({place.name: _rounded(place.xy)})}" for place in places),
        "features:  # - {kind: keep_out, box: [west, south, east, north]}",
        *(f"  - {one_line([entry])}" for feature in features for entry in entries(feature)),
    ]
    write_text(path, "".join(f"{line}\n" for line in lines))


def save_world(world: World, path: Path) -> None:
    """Write a world in our YAML, with every feature spelt out to the millimetre."""
    ground, *floors = (_level_entry(world, number) for number in range(len(world.levels)))
    head = {"name": world.name, "credit": world.credit, "datum": world.datum and world.datum.model_dump()}
    write_yaml(path, _filled(head | ground | {"floors": floors}))


def _level_entry(world: World, number: int) -> dict[str, Any]:
    level, places = world.levels[number], [place for place in world.places if place.level == number]
    land = level.elevation
    content = {
        "name": level.name,
        "bounds": _rounded(level.bounds),
        "paths_only": level.paths_only,
        "elevation": land and {"at": list(land.corner), "cell": land.cell_m, "heights": _rounded(land.heights_m)},
        "places": {place.name: _rounded(place.xy) for place in places},
        "markers": {place.name: _marker_entry(place.marker) for place in places if place.marker},
        "features": [entry for feature in level.features for entry in entries(feature)],
    }
    return _filled(content)


def _filled(content: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in content.items() if value}


def _marker_entry(marker: Marker) -> dict[str, Any]:
    return {"id": marker.id, "at": _rounded(marker.pose.xy), "facing_deg": _rounded(math.degrees(marker.pose.yaw))}


def entries(feature: Feature) -> list[dict[str, Any]]:
    drawn = shapely.set_precision(feature.drawn, 0.001)  # rounding alone could make an outline cross itself
    shapes: list[dict[str, Any]]
    if feature.way and feature.way.nodes:
        shapes = [{"line": _rounded(feature.drawn.coords)}]
    elif feature.drawn.area > 0:
        shapes = [
            {"outline": _rounded(part.exterior.coords[:-1]), "holes": [_rounded(r.coords[:-1]) for r in part.interiors]}
            for part in polygons(drawn)
        ]
    elif isinstance(drawn, shapely.Point):
        shapes = [{"at": _rounded(drawn.coords[0])}]
    else:
        shapes = [{"line": _rounded(part.coords)} for part in shapely.get_parts(drawn) if not part.is_empty]
    common = {"kind": feature.kind, "name": feature.name, "width": feature.width_m, "speed": feature.speed_mps}
    common |= {"limit": feature.limit_mps, "layer": feature.layer, "osm": feature.osm, "above": feature.above_m}
    common["percent"] = round(100 * feature.speed_share, 4)
    if len(heights_m := list(feature.heights_m)) == 1 and KINDS[feature.kind].role is Role.HAZARD:
        common["depth"] = -heights_m[0]
    else:
        common["height"] = heights_m[0] if len(heights_m) == 1 else heights_m
    return [_filled(common | shape) | ({"way": _way_entry(feature.way)} if feature.way else {}) for shape in shapes]


def _way_entry(way: Way) -> dict[str, Any]:
    unusual = {key: value for key, value in asdict(way).items() if value != getattr(Way(), key)}
    return unusual | ({"nodes": list(way.nodes)} if way.nodes else {})


def _rounded(values: Any) -> Any:
    return np.round(np.asarray(values, dtype=float), 3).tolist()
