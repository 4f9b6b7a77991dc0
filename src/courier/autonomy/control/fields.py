"""The controller's view of the ground round the robot, as grids that a rollout can look things up in."""

import math
from typing import NamedTuple

import numpy as np

from courier.core.body import Body
from courier.core.geometry import Array
from courier.core.kernels import inlined, vector_kernel
from courier.core.raster import Raster

CELL_M = 0.05
OFF_PATH_SLOWNESS = 0.5  # added for each metre from the path, up to MAX_OFF_PATH_M
MAX_OFF_PATH_M = 2.0
TIGHT_SLOWNESS, TIGHT_M = 1.0, 0.25
SQUEEZE_M = 0.04  # with less to spare on each side, the margin and the lidar's noise shut a gap
BLOCKED_SLOWNESS = 30.0  # finite, so that the field points somewhere from everywhere
WALL_ROOM_M = 0.3  # from the body; an obstacle that is further off costs nothing
NOWHERE = 1e3
_NUMBER_BITS, _RANKS = 17, (1 << 14) - 1


class Fields(NamedTuple):
    """Coordinates are from the grids' lower-left corner, so that they stay exact in float32."""

    nearest: Array  # [row, column] at CELL_M: x and y of the nearest obstacle, if the body could be close to one
    is_close: Array  # [row, column] at twice that: whether it could
    to_go: Array  # likewise: the cost from here to the end of the path, and its slope in x and y
    corner: Array
    cuts: Array  # the sides of the body that cut into its box, as in `Shape.hull`


def build_fields(centre: Array, side_m: float, obstacles: Array, path: Array, body: Body) -> Fields:
    fine, half_width_m = Raster.round(centre, side_m, CELL_M), body.side_m
    coarse, corner = fine.coarser(), np.array((fine.west, fine.south))
    nearest, is_close, room = _nearest_obstacles(obstacles - corner, fine.size, body.turning_radius_m + WALL_ROOM_M)

    inside = coarse.covers(path, border_m=0.3)
    path = path if inside.all() else path[: max(1, inside.argmin())]
    off_path = np.ones((coarse.size, coarse.size), np.uint8)
    coarse.stroke(off_path, np.vstack((path, path[-1])), 0.0, 0)
    slowness = 1 + OFF_PATH_SLOWNESS * np.minimum(coarse.distances(off_path), MAX_OFF_PATH_M)
    slowness += TIGHT_SLOWNESS * (1 - (room - half_width_m) / TIGHT_M).clip(0, 1)
    slowness[room < half_width_m + SQUEEZE_M] = BLOCKED_SLOWNESS
    end = (path[-1] - corner).clip(0, side_m - 4 * CELL_M) / coarse.cell_m
    to_go = _with_slopes(travel_costs(slowness * coarse.cell_m, *end), coarse.cell_m)
    return Fields(nearest, is_close, to_go, corner, body.hull[1:].astype(np.float32))


def with_obstacles(fields: Fields, obstacles: Array, body: Body) -> Fields:
    """The same fields with a newer view of the obstacles. The cost-to-go, which is slower, waits for the next path."""
    reach_m = body.turning_radius_m + WALL_ROOM_M
    nearest, is_close, _ = _nearest_obstacles(obstacles - fields.corner, len(fields.nearest), reach_m)
    return fields._replace(nearest=nearest, is_close=is_close)


@vector_kernel
def _nearest_obstacles(points: Array, size: int, reach_m: float) -> tuple[Array, Array, Array]:
    """`Fields.nearest`, `Fields.is_close`, and the clearance of the best quarter of each coarse cell.

    Each point stamps the cells within `reach_m`. A stamp is the squared distance, with the point's number in its low
    bits, so one integer minimum keeps both.
    """
    reach = reach_m / CELL_M + 1
    per_square, span = np.float32(_RANKS / reach**2), int(reach)
    stamps = np.full((size, size), _RANKS << _NUMBER_BITS, np.int32)
    known, count = np.full((len(points) + 1, 2), NOWHERE, np.float32), 0
    for point in points:
        x, y = np.float32(point[0] / CELL_M - 0.5), np.float32(point[1] / CELL_M - 0.5)
        if not (-1 < x < size and -1 < y < size and count + 1 < 1 << _NUMBER_BITS):
            continue
        count += 1
        known[count, 0], known[count, 1] = point[0], point[1]
        first = max(int(x) - span, 0)
        for row in range(max(int(y) - span, 0), min(int(y) + span + 2, size)):
            _stamp(
                stamps[row, first : int(x) + span + 2], np.float32(first) - x, np.float32(row) - y, per_square, count
            )

    nearest, ranks = np.empty((size, size, 2), np.float32), stamps >> np.int32(_NUMBER_BITS)
    pairs, into, numbers = known.ravel().view(np.float64), nearest.ravel().view(np.float64), stamps.ravel()
    for cell in range(size * size):
        into[cell] = pairs[np.uint32(numbers[cell] & (1 << _NUMBER_BITS) - 1)]  # x and y in one move
    is_close, room = np.empty((size // 2, size // 2), np.uint8), np.empty((size // 2, size // 2), np.float32)
    for row in range(size // 2):
        lower, upper = ranks[2 * row], ranks[2 * row + 1]
        for column in range(size // 2):
            quarters = lower[2 * column], lower[2 * column + 1], upper[2 * column], upper[2 * column + 1]
            is_close[row, column] = min(quarters) < _RANKS
            room[row, column] = CELL_M * math.sqrt(np.float32(max(quarters)) / per_square)
    return nearest, is_close, room


@inlined
def _stamp(stamps: Array, first_dx: np.float32, dy: np.float32, per_square: np.float32, number: int) -> None:
    for k in range(len(stamps)):
        rank = min(((first_dx + np.float32(np.int32(k))) ** 2 + dy * dy) * per_square, np.float32(_RANKS))
        stamps[k] = min(stamps[k], np.int32(np.int32(rank) << _NUMBER_BITS | number))


@vector_kernel
def travel_costs(crossing: Array, end_x: float, end_y: float) -> Array:
    """The least cost from each cell to a point, by fast sweeping (Zhao, 2005). Unlike a grid search it has no grain."""
    size = len(crossing)
    costs = np.full((size + 2, size + 2), 1e6, np.float32)  # with a border
    for row in range(max(0, int(end_y) - 2), min(size, int(end_y) + 3)):
        for column in range(max(0, int(end_x) - 2), min(size, int(end_x) + 3)):
            costs[row + 1, column + 1] = crossing[int(end_y), int(end_x)] * math.hypot(
                column + 0.5 - end_x, row + 0.5 - end_y
            )
    for sweep in range(8):
        for i in range(size):
            row = i + 1 if sweep & 2 else size - i
            for j in range(size):
                column = j + 1 if (sweep + 1) & 2 else size - j
                a = min(costs[row - 1, column], costs[row + 1, column])
                b = min(costs[row, column - 1], costs[row, column + 1])
                step = crossing[row - 1, column - 1]
                if min(a, b) + 0.7 * step < costs[row, column]:
                    through = (
                        min(a, b) + step if abs(a - b) >= step else (a + b + math.sqrt(2 * step**2 - (a - b) ** 2)) / 2
                    )
                    costs[row, column] = min(costs[row, column], through)
    return costs[1:-1, 1:-1]


@vector_kernel
def _with_slopes(costs: Array, cell_m: float) -> Array:
    """Each cell's cost with its slope toward the lower neighbours, which a wall alongside cannot distort."""
    size = len(costs)
    field = np.zeros((size, size, 4), np.float32)  # the fourth is padding
    for row in range(size):
        for column in range(size):
            here = costs[row, column]
            west, east = costs[row, max(column - 1, 0)], costs[row, min(column + 1, size - 1)]
            south, north = costs[max(row - 1, 0), column], costs[min(row + 1, size - 1), column]
            field[row, column, 0] = here
            field[row, column, 1] = (max(here - west, 0) if west < east else min(east - here, 0)) / cell_m
            field[row, column, 2] = (max(here - south, 0) if south < north else min(north - here, 0)) / cell_m
    return field
