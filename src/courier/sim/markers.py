"""Docking markers as they really stand: each on a board of its own, a little off its mapped pose."""

import math
from dataclasses import replace

import numpy as np
import shapely

from courier.core.aruco import CELLS, cells
from courier.core.geometry import Array, Pose
from courier.sim.randomization import Conditions, in_disc, stream
from courier.world.features import Feature
from courier.world.model import Marker, World

SIZE_M, CENTRE_HEIGHT_M = 0.25, 0.5
PAPER_M, BOARD_DEPTH_M = 0.36, 0.08
MOST_OFFSET_M, MOST_TURN_RAD = 0.15, math.radians(5)  # it marks the drop-off, so it is surveyed better than a wall


def hung_markers(world: World, conditions: Conditions, seed: int) -> tuple[Marker, ...]:
    rng, share = stream(seed, "markers"), min(1.0, conditions.wall_offset_m / MOST_OFFSET_M)
    errors = (
        Pose.at(in_disc(rng, share * MOST_OFFSET_M), share * MOST_TURN_RAD * rng.uniform(-1, 1)) for _ in world.markers
    )
    return tuple(
        replace(marker, pose=marker.pose.compose(error)) for marker, error in zip(world.markers, errors, strict=True)
    )


def board(marker: Marker) -> Feature:
    outline = shapely.box(-BOARD_DEPTH_M, -PAPER_M / 2, -0.005, PAPER_M / 2)
    return Feature("bollard", shapely.transform(outline, marker.pose.apply), name="marker")


def paper(marker: Marker) -> Array:
    """Triangles (N, 3, 3) for the white sheet."""
    return _squares(marker.pose, np.zeros((1, 2)), PAPER_M, depth_m=0.002)


def ink(marker: Marker) -> Array:
    """Triangles (N, 3, 3) for the black cells."""
    rows, columns = np.nonzero(cells(marker.id) == 0)
    centres = np.column_stack((columns - (CELLS - 1) / 2, (CELLS - 1) / 2 - rows)) * SIZE_M / CELLS
    return _squares(marker.pose, centres, SIZE_M / CELLS, depth_m=0.0)


def _squares(face: Pose, centres: Array, side_m: float, depth_m: float) -> Array:
    """`centres` are to the right and up, for someone who looks at the face."""
    corners = centres[:, None] + side_m / 2 * np.array(((-1, -1), (1, -1), (1, 1), (-1, -1), (1, 1), (-1, 1)))
    right, up = corners.reshape(-1, 2).T
    ground = face.apply(np.column_stack((np.full(len(right), -depth_m), right)))
    return np.column_stack((ground, CENTRE_HEIGHT_M + up)).reshape(-1, 3, 3)
