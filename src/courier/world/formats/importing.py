"""Turning a map into a world YAML, or putting a newer map under one. What the user added stays where it is on Earth."""

import logging
import math
from dataclasses import replace
from pathlib import Path

from courier.core.errors import InputError
from courier.core.files import is_file, named_file, read_yaml, validate
from courier.core.geometry import Pose
from courier.world.formats.load import is_map, load_world
from courier.world.formats.worldfile import (
    WorldFile,
    parse_world,
    read_maps,
    reference,
    relative,
    save_overlay,
    save_world,
)
from courier.world.formats.yaml_editing import YamlText
from courier.world.model import World
from courier.world.overlay import by_datums, moved
from courier.world.registration import registered

DATUMS_AGREE_M = 20.0  # a fit of the walls that is further than this from what GNSS says is a coincidence

log = logging.getLogger(__name__)


def import_world(
    world: World, source: Path, path: Path, flat: bool = False, force: bool = False, elevation: Path | None = None
) -> None:
    """Write `world`, which was read from `source`, to `path`."""
    as_overlay = is_map(source) and not flat
    if elevation:
        world = _with_elevation(world, elevation)
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"A world is written as YAML, so {path} must end in .yaml.")
    if not path.exists():
        return save_overlay(path, source, world.datum, elevation=elevation) if as_overlay else save_world(world, path)
    if is_map(path):
        raise InputError(f"{path} exists, and is not a world YAML. Give another --out.")
    file = validate(WorldFile, read_yaml(path), path)
    if as_overlay and (file.osm or file.ros_map):
        return _swap_map(world, source, file, path, elevation)
    if not force:
        raise InputError(
            f"{path} exists, and may hold your edits. Give another --out, or --force to replace all of it "
            "but its places, markers and zones."
        )
    return save_world(_with_site_of(load_world(path), world), path)


def _with_elevation(world: World, path: Path) -> World:
    from courier.world.formats.geotiff import read_elevation  # it brings GDAL

    if not is_file(path):
        raise InputError(f"There is no elevation file '{path}'.")
    if not world.datum:
        raise InputError(f"'{world.name}' has no datum, so nothing says where on {path} it lies.")
    ground, *upper = world.levels
    return replace(world, levels=(replace(ground, elevation=read_elevation(path, world.datum, ground.bounds)), *upper))


def _swap_map(world: World, source: Path, file: WorldFile, path: Path, elevation: Path | None) -> None:
    text, ((key, name),) = YamlText(path), reference(source, path).items()
    try:
        before: World | None = parse_world(text.content, path)
    except InputError:  # the old map may be gone
        before = None
    if key == "osm" and before and not before.datum:
        raise InputError(f"{path} has no datum, so nothing says where on Earth it is. Start a new world with `align`.")
    if before and before.datum and not file.datum:
        text.put("datum", before.datum.model_dump())
    for place in before.places if before else ():
        if place.marker and place.name not in map(str.strip, file.places):  # the new map may move it, or lack it
            text.add("places", {place.name: [place.x, place.y]})
    if key == "ros_map" and file.ros_map and not (before and named_file(path, key, file.ros_map).samefile(source)):
        old = read_maps(file.model_copy(update={"osm": ""}), path) if before else None
        text.put("align", _alignment(world, old, file, path))
    text.put(key, name)
    if elevation:
        text.put("elevation", relative(elevation, path))
    with text.saving(path) as content:
        parse_world(content, path)


def _alignment(new: World, old: World | None, file: WorldFile, path: Path) -> dict[str, object] | None:
    """Two maps of a site share no frame, and even their datums are metres off. So their walls are matched."""
    frame = old.datum if old else file.datum
    expected = by_datums(new.datum, frame) if new.datum and frame else None
    pose = registered(new.levels[0], old.levels[0]) if old else None
    if pose and not (expected and pose.distance(expected) > DATUMS_AGREE_M):
        return {"at": [round(pose.x, 3), round(pose.y, 3)], "turn_deg": round(math.degrees(pose.yaw), 3)}
    if expected is None:
        raise InputError(
            f"The walls of '{new.name}' do not show where it lies on {file.ros_map}, and no datums do. "
            f"{path} is unchanged: set its ros_map and align by hand."
        )
    log.warning("The walls of the two maps do not match, so only GNSS aligns them. Places may be metres off.")
    return None


def _with_site_of(old: World, new: World) -> World:
    """The new world in the old one's frame, with its places, markers and zones."""
    new = moved(new, by_datums(new.datum, old.datum) if new.datum and old.datum else Pose())
    if len(old.levels) > len(new.levels):
        raise InputError(
            f"'{old.name}' has upper floors that '{new.name}' lacks, and would lose them. Give another --out."
        )
    (level, *upper), zones = new.levels, old.levels[0].zones
    features = [f for f in level.features if not any(f.kind == z.kind and f.drawn.equals(z.drawn) for z in zones)]
    ids = {marker.id for marker in old.markers}
    places = {p.name: replace(p, marker=None) if p.marker and p.marker.id in ids else p for p in new.places}
    places |= {place.name: place for place in old.places}
    levels = (replace(level, features=(*features, *zones)), *upper)
    return replace(new, levels=levels, places=tuple(places.values()), datum=old.datum or new.datum)
