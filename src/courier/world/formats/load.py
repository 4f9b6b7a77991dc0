"""Opening a world from any of its sources."""

from dataclasses import replace
from pathlib import Path

from courier.core.errors import InputError
from courier.core.files import read_yaml, shipped_or_path
from courier.world.formats.osm.elements import SUFFIXES as OSM_SUFFIXES
from courier.world.formats.osm.reading import read_osm
from courier.world.formats.rosmap import is_ros_map, parse_ros_map
from courier.world.formats.worldfile import parse_world
from courier.world.model import World
from courier.world.places import spread_places


def load_world(source: str | Path = "campus") -> World:
    """A shipped world by name, or by path a world YAML, an OpenStreetMap export or a ROS map YAML."""
    path = shipped_or_path(source, "worlds", "world")
    if path.suffix.lower() in OSM_SUFFIXES:
        world = read_osm(path)
    elif path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(
            f"{path} is not a world: give a .yaml (ours, or a ROS map's), or an .osm, .osm.gz or .osm.pbf file."
        )
    elif is_ros_map(content := read_yaml(path)):
        world = parse_ros_map(content, path)
    else:
        return parse_world(content, path)
    return world if world.places else replace(world, places=spread_places(world.levels[0]))


def is_map(path: Path) -> bool:
    """Whether a world's file is an OpenStreetMap export or a ROS map, and not a YAML of ours."""
    return path.suffix.lower() in OSM_SUFFIXES or is_ros_map(read_yaml(path))
