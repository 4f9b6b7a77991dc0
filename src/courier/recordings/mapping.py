"""Making a map of a recording, and saving it with its trajectory and a picture."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from courier.autonomy.localization.mapping.mapper import Mapper
from courier.core.errors import InputError, RunError
from courier.core.geometry import Array
from courier.core.messages import MapGrid
from courier.core.readings import Message
from courier.core.settings import Settings
from courier.recordings.bag import Bag
from courier.recordings.picture import draw_map
from courier.recordings.replay import replay
from courier.recordings.track import write_trajectory
from courier.world.formats.rosmap import save_ros_map
from courier.world.picture import save_picture


class Mapped(NamedTuple):
    grid: MapGrid
    trajectory: Array  # t, x, y and yaw at each scan
    loops: int


def make_map(bag: Bag, readings: Iterable[Message], settings: Settings, folder: Path) -> Mapped:
    """`readings` are those of the bag, which the caller may watch as they go by."""
    mapper = Mapper(bag.profile, settings, live=False)
    for _ in replay(mapper, readings):
        if mapper.slam.limit:
            raise InputError(f"{bag.path} is too much for one map: {mapper.slam.limit}.")
    grid = mapper.finish()
    if grid is None:
        raise RunError(f"There is nothing to map: no beam on {bag.topics['scan'].name} tells anything.")
    trajectory = mapper.slam.trajectory()
    save_ros_map(grid, folder / "map.yaml")
    write_trajectory(folder / "trajectory.csv", dict(zip(("t", "x", "y", "yaw"), trajectory.T, strict=True)))
    save_picture(draw_map(grid, trajectory[:, 1:3]), folder / "trajectory.png")
    return Mapped(grid, trajectory, mapper.slam.graph.loops)
