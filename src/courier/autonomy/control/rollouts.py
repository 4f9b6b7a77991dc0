"""Rolling out and scoring many command sequences at once.

Each kernel does one thing for one time step, with the samples in its inner loop and everything in float32, so that it
compiles to vector instructions. Costs are rates: one unit is worth being one metre further from the goal.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from courier.autonomy.control.fields import CELL_M, WALL_ROOM_M, Fields
from courier.core.geometry import Array
from courier.core.kernels import vector_kernel
from courier.core.motion.dynamics import ramp
from courier.core.motion.footprint import body_distance

f32: Any = np.float32

STEP_S = 0.05
DT, ZERO, HALF, ONE = f32(STEP_S), f32(0), f32(0.5), f32(1)
X, Y, COS, SIN, V, W = range(6)  # rows of the state
# Where on the body to ask for the nearest obstacle, in half-lengths and half-widths. The centre comes first.
PROBES = np.array(((0, 0), (1, 1), (1, -1), (-1, 1), (-1, -1), (0, 1), (0, -1), (1, 0)), f32)


class Robot(NamedTuple):
    half_length: float
    half_width: float
    margin: float
    forward: float  # m/s
    backward: float
    turn_rate: float
    speed_up: float  # m/s²
    slow_down: float
    turn: float  # rad/s²
    headway_s: float  # toward people the body counts as longer, by its travel in this time: they may turn round


class Weights(NamedTuple):
    heading: float = 0.6  # facing away from the way to go
    reversing: float = 2.0
    acceleration: float = 0.1
    turning: float = 0.08
    turn_acceleration: float = 0.012
    swerving: float = 1.0  # sideways acceleration beyond what is comfortable
    comfortable_mps2: float = 1.2
    wall: float = 3.0  # passing close to something fixed
    crash: float = 300.0
    personal_space: float = 7.5  # for the square of the intrusion in metres
    risk: float = 25.0  # being inside a person's uncertainty
    pushing: float = 1.5  # how much worse that is for each m/s of the robot's own speed
    foresight_s: float = 1.2  # a predicted meeting with a person counts half at this distance in time


@vector_kernel
def score(start: Array, commands: Array, fields: Fields, people: Array, robot: Robot, weights: Weights) -> Array:
    """The cost of each sample. `commands` (steps, 2, samples) is overwritten with the velocities really reached.

    `people` is (steps, people, 5): x, y, radius, how far from there they may be, and their personal space.
    """
    steps, _, samples = commands.shape
    state = np.empty((6, samples), f32)
    for row in range(6):
        state[row] = start[row]
    costs, crashed = np.zeros(samples, f32), np.zeros(samples, f32)
    gaps, cells, found = np.empty(samples, f32), np.empty(samples, np.uint32), np.empty(4 * samples, f32)
    _locate(state, ZERO, ZERO, len(fields.to_go), f32(2 * CELL_M), cells[:1])
    _gaps_to_walls(state, fields, robot, cells[:1], found, gaps[:1])
    margin = min(robot.margin, gaps[0] - f32(0.005))  # a robot that is already too close may still leave
    for step in range(steps):
        _accelerate(state[V], state[W], commands[step, 0], commands[step, 1], robot, weights, costs)
        _move(state[X], state[Y], state[COS], state[SIN], state[V], state[W])
        _locate(state, ZERO, ZERO, len(fields.to_go), f32(2 * CELL_M), cells)
        _cost_of_progress(state, fields.to_go, weights, cells, found, costs)
        _gaps_to_walls(state, fields, robot, cells, found, gaps)
        _cost_of_walls(gaps, state[V], margin, weights, crashed, costs)
        belief = ONE / (ONE + (f32(step) * DT / weights.foresight_s) ** 2)
        if len(people[step]):
            _cost_of_people(state, people[step], belief, robot, weights, found.reshape(4, samples), costs)
    return costs * DT


@vector_kernel
def _accelerate(v: Array, w: Array, want_v: Array, want_w: Array, robot: Robot, weights: Weights, costs: Array) -> None:
    for k in range(len(v)):
        target = min(max(want_v[k], -robot.backward), robot.forward)
        reached = ramp(v[k], target, robot.speed_up * DT, robot.slow_down * DT)
        costs[k] += weights.acceleration * ((reached - v[k]) / DT) ** 2 + weights.reversing * max(-reached, ZERO)
        v[k] = want_v[k] = reached
    for k in range(len(w)):
        target = min(max(want_w[k], -robot.turn_rate), robot.turn_rate)
        reached = ramp(w[k], target, robot.turn * DT, robot.turn * DT)
        costs[k] += weights.turn_acceleration * ((reached - w[k]) / DT) ** 2 + weights.turning * reached**2
        costs[k] += weights.swerving * max(abs(v[k] * reached) - weights.comfortable_mps2, ZERO) ** 2
        w[k] = want_w[k] = reached


@vector_kernel
def _move(x: Array, y: Array, cos: Array, sin: Array, v: Array, w: Array) -> None:
    for k in range(len(x)):
        turn = w[k] * DT  # small, so short series replace the sine and cosine
        turn_cos, turn_sin = ONE - HALF * turn * turn, turn - turn * turn * turn / f32(6)
        next_cos, next_sin = cos[k] * turn_cos - sin[k] * turn_sin, sin[k] * turn_cos + cos[k] * turn_sin
        x[k] += v[k] * DT * HALF * (cos[k] + next_cos)
        y[k] += v[k] * DT * HALF * (sin[k] + next_sin)
        cos[k], sin[k] = next_cos, next_sin


@vector_kernel
def _locate(state: Array, ahead: float, aside: float, size: int, cell_m: float, cells: Array) -> None:
    """The flat index of the grid cell under one point of each body."""
    x, y, cos, sin, last = state[X], state[Y], state[COS], state[SIN], f32(size - 1)
    for k in range(len(cells)):
        column = min(max((x[k] + ahead * cos[k] - aside * sin[k]) / cell_m, ZERO), last)
        row = min(max((y[k] + ahead * sin[k] + aside * cos[k]) / cell_m, ZERO), last)
        cells[k] = np.int32(np.floor(row) * f32(size) + np.floor(column))


@vector_kernel
def _gather(values: Array, cells: Array, found: Array) -> None:
    for k in range(len(cells)):
        found[k] = values[cells[k]]


@vector_kernel
def _cost_of_progress(state: Array, to_go: Array, weights: Weights, cells: Array, found: Array, costs: Array) -> None:
    cell_m = f32(2 * CELL_M)
    _gather(to_go.ravel().view(np.complex128), cells, found.view(np.complex128))  # a cell's four numbers in one move
    x, y, cos, sin = state[X], state[Y], state[COS], state[SIN]
    for k in range(len(costs)):
        value, slope_x, slope_y = found[4 * k], found[4 * k + 1], found[4 * k + 2]
        off_x, off_y = (
            x[k] - (np.floor(x[k] / cell_m) + HALF) * cell_m,
            y[k] - (np.floor(y[k] / cell_m) + HALF) * cell_m,
        )
        remaining = value + slope_x * off_x + slope_y * off_y
        facing_away = ONE + (slope_x * cos[k] + slope_y * sin[k]) / (math.sqrt(slope_x**2 + slope_y**2) + f32(1e-3))
        costs[k] += remaining + weights.heading * facing_away * min(remaining, ONE)


@vector_kernel
def _probe(state: Array, probe: int, nearest: Array, robot: Robot, cells: Array, found: Array, gaps: Array) -> None:
    """Lower each of `gaps` to the exact distance from its body to the obstacle that is nearest one probe."""
    x, y, cos, sin = state[X], state[Y], state[COS], state[SIN]
    ahead, aside = PROBES[probe, 0] * robot.half_length, PROBES[probe, 1] * robot.half_width
    _locate(state, ahead, aside, len(nearest), f32(CELL_M), cells)
    _gather(nearest.ravel().view(np.float64), cells, found.view(np.float64))  # x and y in one move
    for k in range(len(gaps)):
        dx, dy = found[2 * k] - x[k], found[2 * k + 1] - y[k]
        gap = body_distance(dx, dy, cos[k], sin[k], robot.half_length, robot.half_width)
        gaps[k] -= max(gaps[k] - gap, ZERO)  # min() would compile to a masked store, which is slow on AMD


@vector_kernel
def _gaps_to_walls(state: Array, fields: Fields, robot: Robot, cells: Array, found: Array, gaps: Array) -> None:
    """From each body to the fixed obstacles, given its coarse cell. Those on open ground need no probing."""
    gaps[:] = f32(9)
    is_close, close, count = fields.is_close.ravel(), np.empty(len(gaps) + 1, np.uint32), np.uint64(0)
    for k in range(len(gaps)):
        close[count] = k
        count += np.uint64(is_close[cells[k]])
    if count == 0:
        return
    some, their_gaps = np.empty((SIN + 1, np.intp(count)), f32), gaps[:count].copy()
    for row in range(SIN + 1):
        _gather(state[row], close[:count], some[row])
    for probe in range(len(PROBES)):
        _probe(some, probe, fields.nearest, robot, cells[:count], found, their_gaps)
    for k in range(count):
        gaps[close[k]] = their_gaps[k]


@vector_kernel
def _cost_of_walls(gaps: Array, v: Array, margin: float, weights: Weights, crashed: Array, costs: Array) -> None:
    for k in range(len(costs)):
        closeness = max(ONE - gaps[k] / f32(WALL_ROOM_M), ZERO)
        crashed[k] += (ONE - crashed[k]) * f32(gaps[k] < margin)  # for good: passing through a thin wall earns nothing
        costs[k] += weights.wall * closeness**2 * (HALF + v[k] ** 2) + weights.crash * crashed[k]


@vector_kernel
def _cost_of_people(
    state: Array, people: Array, belief: float, robot: Robot, weights: Weights, work: Array, costs: Array
) -> None:
    """For entering someone's personal space, and much more for entering where they may be, the more so at speed."""
    x, y, cos, sin, v, w = state[X], state[Y], state[COS], state[SIN], state[V], state[W]
    ahead, aside, half_lengths, risk_weights = work[0], work[1], work[2], work[3]
    for k in range(len(costs)):  # the part of the change of frame that is the same for every person
        ahead[k], aside[k] = cos[k] * x[k] + sin[k] * y[k], cos[k] * y[k] - sin[k] * x[k]
    for k in range(len(costs)):
        ahead[k] += HALF * robot.headway_s * v[k]
        half_lengths[k] = robot.half_length + HALF * robot.headway_s * abs(v[k])
    for k in range(len(costs)):
        risk_weights[k] = belief * weights.risk * (ONE + weights.pushing * (abs(v[k]) + abs(w[k]) * robot.half_length))
    longest = robot.half_length + robot.headway_s * max(robot.forward, robot.backward, abs(v[0]))
    reach = _spread(x, y) + math.hypot(longest, robot.half_width)
    space_weight = belief * weights.personal_space
    for at_x, at_y, radius, doubt, space in people:
        if (at_x - x[0]) ** 2 + (at_y - y[0]) ** 2 > (reach + radius + max(doubt, space)) ** 2:
            continue
        space_edge, risk_edge, per_doubt = radius + space, radius + doubt, ONE / doubt
        for k in range(len(costs)):
            out_ahead = max(abs(cos[k] * at_x - ahead[k] + sin[k] * at_y) - half_lengths[k], ZERO)
            out_aside = max(abs(cos[k] * at_y - aside[k] - sin[k] * at_x) - robot.half_width, ZERO)
            distance = math.sqrt(out_ahead**2 + out_aside**2)
            intrusion, risk = max(space_edge - distance, ZERO), max((risk_edge - distance) * per_doubt, ZERO)
            costs[k] += space_weight * intrusion**2 + risk_weights[k] * risk**2


@vector_kernel
def _spread(x: Array, y: Array) -> float:
    """How far the furthest sample is from the first, rounded up. An integer maximum vectorizes; a float's does not."""
    most = np.int32(0)
    for k in range(len(x)):
        most = max(most, np.int32(f32(256) * ((x[k] - x[0]) ** 2 + (y[k] - y[0]) ** 2)))
    return math.sqrt(f32(most + 1) / f32(256))
