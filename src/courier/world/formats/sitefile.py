"""The places and zones of a world that is in use, with each change to its ground floor written to a world YAML."""

import itertools
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import shapely

from courier.core.errors import InputError
from courier.core.files import named_file, read_yaml, share, shipped_or_path, validate
from courier.core.geometry import Array
from courier.world.features import ZONES, Feature
from courier.world.formats.load import is_map, load_world
from courier.world.formats.worldfile import WorldFile, entries, laid_over, read_maps, reference, relative, save_overlay
from courier.world.formats.yaml_editing import YamlText
from courier.world.freespace import HAZARD_MARGIN_M
from courier.world.model import Place


def unused(folder: Path, *names: str) -> list[Path]:
    """Paths for these files, numbered if any of them would replace one that is there."""
    suffixes = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    choices = ([folder / name.replace(".", f"{suffix}.", 1) for name in names] for suffix in suffixes)
    return next(paths for paths in choices if not any(map(os.path.lexists, paths)))


class SiteFile:
    """A user's own world YAML is edited in place. Any other world gets a new one in `folder`, at the first change."""

    def __init__(self, source: str, folder: Path) -> None:
        self._source = shipped_or_path(source, "worlds", "world").resolve()
        self._is_map = is_map(self._source)
        if self._is_map:
            self.world = load_world(self._source)
        else:
            file = validate(WorldFile, read_yaml(self._source), self._source)
            self._maps = read_maps(file, self._source)
            self.world = laid_over(self._maps, file, self._source)
        writable = all(os.access(path, os.W_OK) for path in (self._source, self._source.parent))
        is_own = writable and not self._is_map and self._source.parent != (share() / "worlds").resolve()
        self.path = self._source if is_own else unused(folder.resolve(), "site.yaml")[0]
        self._is_begun = is_own

    @property
    def places(self) -> tuple[Place, ...]:
        return self.world.places

    @property
    def zones(self) -> dict[int, Feature]:
        return {_key(zone.kind, zone.drawn): zone for zone in self.world.levels[0].zones}

    def has_room(self, xy: Array, radius_m: float) -> bool:
        level, point = self.world.levels[0], shapely.Point(xy)
        margins = (level.solids, radius_m), (level.hazards, radius_m + HAZARD_MARGIN_M)
        crowded = any(len(layer.index.query(point, "dwithin", margin_m)) for layer, margin_m in margins)
        return not crowded and shapely.box(*level.bounds).buffer(-radius_m).contains(point)

    def add_place(self, place: Place, at_robot: bool) -> None:
        with self._editing() as text:
            text.add("places", {place.name: [place.x, place.y]})

    def rename_place(self, place: Place, name: str) -> None:
        self._require_ground(place)
        with self._editing() as text:
            if typed := _as_typed(text, "places", place.name):
                text.rename("places", typed, name)
            else:
                text.add("places", {name: [place.x, place.y]})
            if typed := _as_typed(text, "markers", place.name):
                text.rename("markers", typed, name)
            self._hide(text, place)

    def remove_place(self, place: Place) -> None:
        self._require_ground(place)
        if place.marker:
            raise InputError(f"'{place.name}' has a marker. Remove the two by hand, in {self.path}.")
        with self._editing() as text:
            if typed := _as_typed(text, "places", place.name):
                text.remove("places", typed)
            self._hide(text, place, always=not typed)

    def add_zone(self, *zones: Feature) -> None:
        with self._editing() as text:
            for entry in (entry for zone in zones for entry in entries(zone)):
                text.add("features", [entry])

    def remove_zone(self, key: int) -> None:
        with self._editing() as text:
            for index, entry in enumerate(validate(WorldFile, text.content, self.path).features):
                shapes = entry.geometries() if entry.kind in ZONES else []
                if key in (_key(entry.kind, shape) for shape in shapes):
                    if len(shapes) > 1:
                        raise InputError(f"That zone shares its entry with others. Remove it by hand, in {self.path}.")
                    text.remove("features", index)
                    break

    def _require_ground(self, place: Place) -> None:
        if place.level:
            raise InputError(f"'{place.name}' is on an upper floor. Change it by hand, in {self.path}.")

    def _hide(self, text: YamlText, place: Place, always: bool = False) -> None:
        """Or the map's own place of that name would come back."""
        if always or (self._maps and place.name.casefold() in (given.name.casefold() for given in self._maps.places)):
            if isinstance(text.content.get("hide"), str):
                text.put("hide", [text.content["hide"]])
            text.add("hide", [place.name])

    @contextmanager
    def _editing(self) -> Iterator[YamlText]:
        """The file is read afresh, since its owner may have typed in it meanwhile."""
        if not self._is_begun:
            self._begin()
        text = YamlText(self.path)
        if self.world.datum and not text.content.get("datum"):
            text.put("datum", self.world.datum.model_dump())
        yield text
        with text.saving(self.path) as content:
            world = laid_over(self._maps, validate(WorldFile, content, self.path), self.path)
        self.world = world

    def _begin(self) -> None:
        if self._is_map:
            save_overlay(self.path, self._source, self.world.datum)
            self._maps = read_maps(validate(WorldFile, read_yaml(self.path), self.path), self.path)
        else:
            copy = YamlText(self._source)
            for key in {"osm", "ros_map"} & copy.content.keys():
                copy.put(key, reference(named_file(self._source, key, copy.content[key]), self.path)[key])
            for key in ("elevation", "keep_out_mask", "speed_mask"):
                given = copy.content.get(key)
                if isinstance(name := given.get("map") if isinstance(given, dict) else given, str) and name:
                    moved = relative(named_file(self._source, key, name), self.path)
                    copy.put(key, given | {"map": moved} if isinstance(given, dict) else moved)
            with copy.saving(self.path) as content:
                validate(WorldFile, content, self.path)
        self._is_begun = True


def _key(kind: str, shape: shapely.Geometry) -> int:
    """Zones need no names, and their order in the file may change."""
    return zlib.crc32(kind.encode() + shape.wkb)


def _as_typed(text: YamlText, section: str, name: str) -> str | None:
    return next((typed for typed in text.content.get(section) or () if typed.strip() == name), None)
