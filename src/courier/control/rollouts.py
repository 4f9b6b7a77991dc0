"""Rolling out and scoring many command sequences at once.

Each kernel does one thing for one time step, with the samples in its inner loop and everything in float32, so that it
compiles to vector instructions. Costs are rates: one unit is worth being one metre further from the goal.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from courier.control.fields import CELL_M, Fields
from courier.geometry import Array
from courier.motion.dynamics import ramp
from courier.motion.footprint import body_distance

f32 = np.float32
kernel = njit(cache=True, fastmath=True, error_model="numpy")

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


class Weights(NamedTuple):
    heading: float = 0.6  # facing away from the way to go
    reversing: float = 1.5
    acceleration: float = 0.06
    turning: float = 0.08
    turn_acceleration: float = 0.012
    wall: float = 2.0  # passing close to something fixed
    wall_room_m: float = 0.25
    crash: float = 300.0
    personal_space: float = 2.0
    personal_space_m: float = 0.6
    risk: float = 25.0  # being inside a person's uncertainty
    pushing: float = 2.0  # how much worse that is for each m/s of the robot's own speed
    foresight_s: float = 1.2  # a predicted meeting with a person counts half at this distance in time


@kernel
def score(start: Array, commands: Array, fields: Fields, people: Array, robot: Robot, weights: Weights) -> Array:
    """The cost of each sample. `commands` (steps, 2, samples) is overwritten with the velocities really reached.

    `people` is (steps, people, 4): x, y, radius, and how far from there they may be.
    """
    steps, _, samples = commands.shape
    state = np.empty((6, samples), f32)
    for row in range(6):
        state[row] = start[row]
    costs, crashed = np.zeros(samples, f32), np.zeros(samples, f32)
    gaps, risks = np.empty(samples, f32), np.empty(samples, f32)
    cells, found = np.empty(samples, np.uint32), np.empty((3, samples), f32)
    _gaps_to_walls(state[:, :1].copy(), fields.nearest, robot, f32(9), cells[:1], found, gaps[:1])
    margin = min(robot.margin, gaps[0] - f32(0.005))  # a robot that is already too close may still leave
    for step in range(steps):
        _accelerate(state[V], state[W], commands[step, 0], commands[step, 1], robot, weights, costs)
        _move(state[X], state[Y], state[COS], state[SIN], state[V], state[W])
        _cost_of_progress(state, fields.to_go, weights, cells, found, costs)
        _gaps_to_walls(state, fields.nearest, robot, weights.wall_room_m, cells, found, gaps)
        _cost_of_walls(gaps, state[V], margin, weights, crashed, costs)
        if _gaps_to_people(state, people[step], robot, weights.personal_space_m, gaps, risks):
            belief = ONE / (ONE + (f32(step) * DT / weights.foresight_s) ** 2)
            _cost_of_people(gaps, risks, state[V], state[W], belief, robot, weights, costs)
    return costs * DT


@kernel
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
        w[k] = want_w[k] = reached


@kernel
def _move(x: Array, y: Array, cos: Array, sin: Array, v: Array, w: Array) -> None:
    for k in range(len(x)):
        turn = w[k] * DT  # small, so short series replace the sine and cosine
        turn_cos, turn_sin = ONE - HALF * turn * turn, turn - turn * turn * turn / f32(6)
        next_cos, next_sin = cos[k] * turn_cos - sin[k] * turn_sin, sin[k] * turn_cos + cos[k] * turn_sin
        x[k] += v[k] * DT * HALF * (cos[k] + next_cos)
        y[k] += v[k] * DT * HALF * (sin[k] + next_sin)
        cos[k], sin[k] = next_cos, next_sin


@kernel
def _look_up(state: Array, ahead: float, aside: float, grid: Array, cell_m: float, cells: Array, found: Array) -> None:
    """Copy into the rows of `found` what `grid` holds under one point of each body."""
    size, _, depth = grid.shape
    x, y, cos, sin, last = state[X], state[Y], state[COS], state[SIN], f32(size - 1)
    for k in range(len(cells)):
        column = min(max((x[k] + ahead * cos[k] - aside * sin[k]) / cell_m, ZERO), last)
        row = min(max((y[k] + ahead * sin[k] + aside * cos[k]) / cell_m, ZERO), last)
        cells[k] = np.int32(np.floor(row) * f32(size * depth) + np.floor(column) * f32(depth))
    for channel in range(min(depth, 3)):
        values, into = grid.ravel()[channel:], found[channel]
        for k in range(len(cells)):
            into[k] = values[cells[k]]


@kernel
def _cost_of_progress(state: Array, to_go: Array, weights: Weights, cells: Array, found: Array, costs: Array) -> None:
    cell_m = f32(2 * CELL_M)
    _look_up(state, ZERO, ZERO, to_go, cell_m, cells, found)
    x, y, cos, sin, values, slopes_x, slopes_y = state[X], state[Y], state[COS], state[SIN], found[0], found[1], found[2]
    for k in range(len(costs)):
        off_x, off_y = x[k] - (np.floor(x[k] / cell_m) + HALF) * cell_m, y[k] - (np.floor(y[k] / cell_m) + HALF) * cell_m
        remaining = values[k] + slopes_x[k] * off_x + slopes_y[k] * off_y
        steepness = math.sqrt(slopes_x[k] ** 2 + slopes_y[k] ** 2) + f32(1e-3)
        facing_away = ONE + (slopes_x[k] * cos[k] + slopes_y[k] * sin[k]) / steepness
        costs[k] += remaining + weights.heading * facing_away * min(remaining, ONE)


@kernel
def _gaps_to_walls(state: Array, nearest: Array, robot: Robot, care_m: float, cells: Array, found: Array, gaps: Array) -> None:
    """From each body to the fixed obstacles: exactly, to the obstacle nearest each probe."""
    x, y, cos, sin, found_x, found_y = state[X], state[Y], state[COS], state[SIN], found[0], found[1]
    gaps[:] = f32(9)
    for probe in range(len(PROBES)):
        ahead, aside = PROBES[probe, 0] * robot.half_length, PROBES[probe, 1] * robot.half_width
        _look_up(state, ahead, aside, nearest, f32(CELL_M), cells, found)
        close = 0
        for k in range(len(gaps)):
            gap = body_distance(found_x[k] - x[k], found_y[k] - y[k], cos[k], sin[k], robot.half_length, robot.half_width)
            gaps[k] = min(gaps[k], gap)
            close += gap < care_m + robot.half_length
        if not close:  # open ground: the centre alone settles it
            return


@kernel
def _cost_of_walls(gaps: Array, v: Array, margin: float, weights: Weights, crashed: Array, costs: Array) -> None:
    for k in range(len(costs)):
        closeness = max(ONE - gaps[k] / weights.wall_room_m, ZERO)
        if gaps[k] < margin:
            crashed[k] = ONE  # for good: passing through a thin wall earns nothing
        costs[k] += weights.wall * closeness**2 * (HALF + v[k] ** 2) + weights.crash * crashed[k]


@kernel
def _gaps_to_people(state: Array, people: Array, robot: Robot, care_m: float, gaps: Array, risks: Array) -> bool:
    """The gap to the nearest person, and the deepest reach into anyone's uncertainty. False if nobody is near."""
    x, y, cos, sin = state[X], state[Y], state[COS], state[SIN]
    spread = ZERO
    for k in range(len(x)):
        spread += (x[k] - x[0]) ** 2 + (y[k] - y[0]) ** 2 > f32(4)
    reach = (f32(99) if spread else f32(2)) + robot.half_length + robot.half_width
    gaps[:], risks[:], anyone = f32(9), ZERO, False
    for person_x, person_y, radius, doubt in people:
        if math.hypot(person_x - x[0], person_y - y[0]) > reach + radius + max(care_m, doubt):
            continue
        anyone, per_doubt = True, ONE / doubt
        for k in range(len(x)):
            gap = body_distance(person_x - x[k], person_y - y[k], cos[k], sin[k], robot.half_length, robot.half_width) - radius
            gaps[k] = min(gaps[k], gap)
            risks[k] = max(risks[k], ONE - gap * per_doubt)
    return anyone


@kernel
def _cost_of_people(
    gaps: Array, risks: Array, v: Array, w: Array, belief: float, robot: Robot, weights: Weights, costs: Array
) -> None:
    for k in range(len(costs)):
        intrusion = max(ONE - gaps[k] / weights.personal_space_m, ZERO)
        speed = abs(v[k]) + abs(w[k]) * robot.half_length
        risk = min(risks[k], f32(1.5)) ** 2 * (ONE + weights.pushing * speed)
        costs[k] += belief * (weights.personal_space * intrusion**2 + weights.risk * risk)
