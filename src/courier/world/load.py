"""Opening a world from any of its sources."""

from dataclasses import replace
from pathlib import Path

from courier.errors import InputError
from courier.files import read_yaml, shipped_or_path
from courier.world.model import World
from courier.world.osm import read_osm
from courier.world.places import spread_places
from courier.world.rosmap import parse_ros_map
from courier.world.worldfile import parse_world


def load_world(source: str | Path = "campus") -> World:
    """A shipped world by name, or by path a world YAML, an OpenStreetMap export or a ROS map YAML."""
    path = shipped_or_path(source, "worlds", "world")
    if path.suffix.lower() in (".osm", ".pbf", ".xml"):
        world = read_osm(path)
    elif path.suffix.lower() in (".yaml", ".yml"):
        content = read_yaml(path)
        is_ros_map = "image" in content or "resolution" in content
        world = (parse_ros_map if is_ros_map else parse_world)(content, path)
    else:
        raise InputError(f"{path} is not a world: give a .yaml (ours, or a ROS map's), an .osm or an .osm.pbf file.")
    return world if world.places else replace(world, places=spread_places(world.levels[0]))
