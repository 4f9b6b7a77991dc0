"""The maps that a world YAML names: finding them, and naming them."""

import math
import os
from pathlib import Path, PureWindowsPath
from typing import Any

from courier.errors import InputError, suggestion
from courier.files import files_beside, is_file, read_yaml
from courier.geometry import Pose
from courier.world.datum import Datum
from courier.world.model import MAX_SIDE_M, World
from courier.world.overlay import by_datums
from courier.world.rosmap import parse_ros_map


def find_map(path: Path, key: str, name: str) -> Path:
    """A path that was typed on another machine may mean nothing here, so a file of that name beside it will do."""
    typed = PureWindowsPath(name)
    for found in (os.path.expanduser(name), typed.as_posix(), typed.name):  # noqa: PTH111 - as in files.py
        if is_file(path.resolve().parent / found):
            return path.resolve().parent / found
    others = [other.name for other in files_beside(path) if other.suffix == typed.suffix and other != path]
    raise InputError(f"{path} names the {key} '{name}', which is missing.{suggestion(name, others)}")


def is_ros_map(content: dict[str, Any]) -> bool:
    return "image" in content or "resolution" in content


def read_ros_map(path: Path) -> World:
    if path.suffix.lower() not in (".yaml", ".yml") or not is_ros_map(content := read_yaml(path)):
        raise InputError(f"{path} is not a ROS map: give the YAML file that has its image and resolution.")
    return parse_ros_map(content, path)


def pose_by_datum(source: World, frame: Datum | None, path: Path) -> Pose:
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
    return {key: os.path.relpath(source.parent.resolve() / source.name, path.resolve().parent)}
