"""What the robot senses in the planar simulator: a lidar among discs, and the path that a planner would give."""

import math
from typing import Any

import numpy as np

from courier.autonomy.policy.encoder import BEAM_X, BEAM_Y, BEAMS, PATH_POINTS, PATH_STEP_M, REACH_M
from courier.core.geometry import Array
from courier.core.kernels import inlined, vector_kernel
from courier.learning.courses import CELL_M, CELLS, HALF_M, MOST_DISCS

f32: Any = np.float32

BEAMS_PER_RAD = BEAMS / math.tau
X, Y, RADIUS, SPARE, FIRST, LAST = range(6)  # rows of the work space
WORK_SHAPE = (6, MOST_DISCS)


@vector_kernel
def cast(fan: Array, discs: Array, count: int, x: float, y: float, cos: float, sin: float, work: Array) -> None:
    """Shorten the fan where it meets `discs`, which has rows of x, y and radius. Each tries only the beams it spans."""
    x, y, cos, sin, near = f32(x), f32(y), f32(cos), f32(sin), np.uint64(0)
    for i in range(count):
        dx, dy = discs[X, i] - x, discs[Y, i] - y
        work[X, near], work[Y, near], work[RADIUS, near] = dx, dy, discs[RADIUS, i]
        near += np.uint64(dx * dx + dy * dy < (f32(REACH_M) + discs[RADIUS, i]) ** 2)
    _span(work[X], work[Y], work[RADIUS], work[SPARE], work[FIRST], work[LAST], int(near), cos, sin)
    for i in range(near):
        ahead, aside, spare = work[X, i], work[Y, i], work[SPARE, i]
        for turned in range(np.int32(work[FIRST, i]), np.int32(work[LAST, i]) + 1):
            beam = np.uint32(turned - BEAMS * (turned >= BEAMS) - BEAMS * (turned >= 2 * BEAMS))
            along = ahead * BEAM_X[beam] + aside * BEAM_Y[beam]
            inside = along * along - spare
            fan[beam] = min(fan[beam], along - math.sqrt(max(inside, f32(0))) + f32(REACH_M) * f32(inside < 0))


@vector_kernel
def _span(
    x: Array, y: Array, radius: Array, spare: Array, first: Array, last: Array, count: int, cos: float, sin: float
) -> None:
    """Turn the discs into the base frame, and find their beams, counted from one turn back so that none is negative."""
    for i in range(count):
        x[i], y[i] = cos * x[i] + sin * y[i], cos * y[i] - sin * x[i]
        spare[i] = max(x[i] * x[i] + y[i] * y[i] - radius[i] * radius[i], f32(1e-3))
    for i in range(count):
        middle = (_atan2(y[i], x[i]) + f32(3 * math.pi)) * f32(BEAMS_PER_RAD) - f32(0.5)
        half = min(radius[i] / math.sqrt(spare[i]), f32(1.5)) * f32(BEAMS_PER_RAD) + f32(0.1)
        first[i], last[i] = np.ceil(middle - half), np.floor(middle + half)


@inlined
def _atan2(y: float, x: float) -> float:
    """Within 0.002 rad, by a polynomial that vectorizes."""
    ratio = (abs(y) - abs(x)) / (abs(y) + abs(x) + f32(1e-9))
    square = ratio * ratio
    angle = f32(math.pi / 4) + ratio * (f32(0.995354) + square * (f32(-0.288679) + square * f32(0.079331)))
    return math.copysign(f32(math.pi / 2) + math.copysign(f32(math.pi / 2) - angle, -x), y)


@inlined
def height(field: Array, x: float, y: float) -> float:
    """A course's field between its cells."""
    u, v = _in_cells(x) - 0.5, _in_cells(y) - 0.5
    column, row = int(u), int(v)
    lower = field[row, column] + (u - column) * (field[row, column + 1] - field[row, column])
    upper = field[row + 1, column] + (u - column) * (field[row + 1, column + 1] - field[row + 1, column])
    return lower + (v - row) * (upper - lower)


@inlined
def _downhill(field: Array, x: float, y: float) -> tuple[float, float]:
    """Toward the lower neighbours of a cell, which a wall alongside cannot distort."""
    column, row = int(_in_cells(x)), int(_in_cells(y))
    here, west, east = field[row, column], field[row, column - 1], field[row, column + 1]
    south, north = field[row - 1, column], field[row + 1, column]
    dx = min(west - here, 0.0) if west < east else max(here - east, 0.0)
    dy = min(south - here, 0.0) if south < north else max(here - north, 0.0)
    scale = 1 / (math.sqrt(dx * dx + dy * dy) + 1e-9)
    return scale * dx, scale * dy


@inlined
def _in_cells(metres: float) -> float:
    return min(max((metres + HALF_M) / CELL_M, 1.0), CELLS - 1.001)


@vector_kernel
def plan(state: Any, course: Any) -> None:
    """The path down the course's guide. Like a real one it is a little off, since the robot's position is."""
    x, y, way_x, way_y = state.x - state.off_x, state.y - state.off_y, 0.0, 0.0
    for point in range(PATH_POINTS):
        state.path[point, 0], state.path[point, 1], state.path_points = x + state.off_x, y + state.off_y, point + 1
        if point and (course.goal[0] - x) ** 2 + (course.goal[1] - y) ** 2 < 0.45**2:
            state.path[point, 0], state.path[point, 1] = course.goal[0], course.goal[1]
            return
        for _ in range(2):
            down_x, down_y = _downhill(course.guide, x, y)
            way_x, way_y = 0.7 * way_x + down_x, 0.7 * way_y + down_y
            scale = 1 / (math.sqrt(way_x**2 + way_y**2) + 1e-9)
            way_x, way_y = scale * way_x, scale * way_y
            x, y = x + way_x * PATH_STEP_M / 2, y + way_y * PATH_STEP_M / 2
