"""Making a map of a recording, and saving it with its trajectory and a picture."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from courier.autonomy.localization.mapping.mapper import Mapper
from courier.core.errors import InputError, RunError
from courier.core.geometry import Array
from courier.core.messages import MapGrid
from courier.core.readings import Message
from courier.core.settings import Settings
from courier.recordings.bag import Bag
from courier.recordings.picture import mark_ends
from courier.recordings.replay import replay
from courier.recordings.track import write_trajectory
from courier.world.formats.rosmap import save_ros_map
from courier.world.model import Level, World
from courier.world.picture import ACCENT, map_figure, save_picture

PICTURE_PIXELS = 1600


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
    _save_picture(grid, trajectory[:, 1:3], folder / "trajectory.png")
    return Mapped(grid, trajectory, mapper.slam.graph.loops)


def _save_picture(grid: MapGrid, path_xy: Array, file: Path) -> None:
    corner, size_m = grid.origin.xy, np.array(grid.cells.shape[::-1]) * grid.cell_m
    half_m = np.maximum(size_m, size_m.max() / 2) / 2 + 0.04 * size_m.max()
    (west, south), (east, north) = corner + size_m / 2 - half_m, corner + size_m / 2 + half_m
    axes = map_figure(World("map", (Level((west, south, east, north)),)))
    axes.figure.set_facecolor("0.8")
    greys = np.select((grid.cells < 0, grid.cells == 0), (np.uint8(204), np.uint8(255)), np.uint8(0))
    stride = -(-max(greys.shape) // PICTURE_PIXELS)
    shown = cv2.erode(greys, np.ones((stride, stride), np.uint8))[::stride, ::stride]  # so that no thin wall is lost
    extent = corner[0], corner[0] + size_m[0], corner[1], corner[1] + size_m[1]
    axes.imshow(shown, "gray", vmin=0, vmax=255, origin="lower", extent=extent, aspect="auto")
    axes.plot(*path_xy.T, color=ACCENT, linewidth=0.8, alpha=0.8, label="trajectory")
    mark_ends(axes, path_xy)
    save_picture(axes, file)
