"""Reading the BARN worlds (Perille, Truong, Xiao and Stone, 2020): an index, and a list of cylinders for each."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from courier.core.errors import InputError
from courier.core.geometry import Array, Pose
from courier.core.tables import read_numbers

INDEX_COLUMNS = ("world", "start_x", "start_y", "start_yaw", "goal_x", "goal_y", "optimal_time_s")


@dataclass(frozen=True)
class BarnWorld:
    number: int
    start: Pose
    goal: Array
    optimal_time_s: float
    cylinders: Array  # (N, 3): x, y, radius


def read_barn(folder: Path) -> list[BarnWorld]:
    """The worlds of a folder that holds `index.csv` and `worlds/world_N.csv`, in the order of the index."""
    index = folder / "index.csv"
    worlds: dict[int, BarnWorld] = {}
    for number, x, y, yaw, goal_x, goal_y, time_s in read_numbers(index, INDEX_COLUMNS).tolist():
        if number < 0 or number % 1 or number in worlds:
            raise InputError(f"{index}: each world needs a whole number of its own, which {number:g} is not.")
        if time_s <= 0:
            raise InputError(f"{index}: the optimal_time_s of world {number:g} must be positive.")
        path = folder / "worlds" / f"world_{int(number)}.csv"
        cylinders = read_numbers(path, ("x", "y", "radius"))
        if (cylinders[:, 2] <= 0).any():
            raise InputError(f"{path}: every radius must be positive.")
        worlds[number] = BarnWorld(int(number), Pose(x, y, yaw), np.array((goal_x, goal_y)), time_s, cylinders)
    return list(worlds.values())
