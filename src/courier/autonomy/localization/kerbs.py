"""Where the robot is across a pavement, by the kerb that it sees. GNSS alone is out by more than a pavement's width."""

import math

import numpy as np
import shapely

from courier.core.geometry import Array, Pose, norms
from courier.core.messages import Footing, HeightMap
from courier.world.model import Level
from courier.world.shapes import outline_edges, square

REACH_M = 12.0
LEAST_LENGTH_M, STRAIGHT_M = 2.5, 0.25  # a shorter or a crooked edge may be that of a hole
EXPECTED_LENGTH_M, AT_CROSSING_M = 0.9, 4.0  # at a crossing most of the kerb is lowered, and a short piece must do
RISE_M = 0.04
FACING = 0.5  # a cosine: a cell's edge runs with the grid, and not with the kerb
NOISE_M = 0.3  # of a match. It is mostly of cells that the last one used too
GATE, LEAST_DOUBT_M = 3.0, 0.3


def match_kerbs(level: Level, heights: HeightMap, map_from_odom: Pose, covariance: Array) -> tuple[Array, Array] | None:
    """The shift of position that puts the steps and drops in sight on the streets' edges, and its information."""
    points, downward = _brinks(heights)
    if len(points) * heights.cell_m < EXPECTED_LENGTH_M:
        return None
    points, downward = map_from_odom.apply(points), map_from_odom.rotate(downward)
    near, passages = square(points.mean(axis=0), REACH_M), level.passages_near(points.mean(axis=0), AT_CROSSING_M)
    least_m = EXPECTED_LENGTH_M if any(passage.kind == "crossing" for passage in passages) else LEAST_LENGTH_M
    streets = [road.shape for road in level.roads.roadways.within(near) if road.kind == "street"]
    information, pull = np.zeros((2, 2)), np.zeros(2)
    for along, inward, offsets_m in _by_kerb(points, downward, outline_edges(shapely.union_all(streets))):
        offset_m = np.median(offsets_m)
        on_line = np.abs(offsets_m - offset_m) < STRAIGHT_M
        is_long = len(np.unique(along[on_line] // heights.cell_m)) * heights.cell_m >= least_m
        if is_long and offset_m**2 < GATE**2 * (inward @ covariance[:2, :2] @ inward + LEAST_DOUBT_M**2):
            information += np.outer(inward, inward) / NOISE_M**2
            pull += inward * offset_m / NOISE_M**2
    return (np.linalg.pinv(information, 1e-3) @ pull, information) if information.any() else None


def _brinks(heights: HeightMap) -> tuple[Array, Array]:
    """The middle of each cell where the ground steps up or drops, and the way that leads down there."""
    footings, heights_m = np.pad(heights.footings, 2), np.pad(heights.heights_m, 2, constant_values=np.nan)
    cells = np.argwhere(np.isin(footings, (Footing.STEP, Footing.DROP)))
    downward = np.zeros((len(cells), 2))
    for way in np.array(((0, 1), (0, -1), (1, 0), (-1, 0))):
        before, own, beyond = (tuple((cells + steps * way).T) for steps in (-1, 0, 2))
        rises = (footings[own] == Footing.STEP) | (heights_m[beyond] > heights_m[before] + RISE_M)
        downward += np.outer((footings[before] == Footing.DRIVABLE) * np.where(rises, -1, 1), way[::-1])
    cells, downward = cells[downward.any(axis=1)], downward[downward.any(axis=1)]
    return heights.corner + heights.cell_m * (cells[:, ::-1] - 1.5), downward / norms(downward)[:, None]


def _by_kerb(points: Array, downward: Array, edges: Array) -> list[tuple[Array, Array, Array]]:
    """For each way that kerbs face: how far along them its points are, that way, and how far short each point is."""
    if not len(edges):
        return []
    runs = edges[:, 1] - edges[:, 0]
    runs /= norms(runs)[:, None] + 1e-12
    inward = runs[:, ::-1] * (-1, 1)
    gaps_m = shapely.distance(shapely.points(points)[:, None], shapely.linestrings(edges))
    gaps_m[downward @ inward.T < FACING] = math.inf
    matched = gaps_m.min(axis=1) < REACH_M / 2
    points, nearest = points[matched], gaps_m[matched].argmin(axis=1)
    offsets_m = ((edges[nearest, 0] - points) * inward[nearest]).sum(axis=1)
    groups = []
    while len(nearest):
        edge = np.bincount(nearest).argmax()
        own = inward[nearest] @ inward[edge] > 0.95
        groups.append((points[own] @ runs[edge], inward[edge], offsets_m[own]))
        points, nearest, offsets_m = points[~own], nearest[~own], offsets_m[~own]
    return groups
