"""Rolling out and scoring many command sequences at once.

Each kernel does one thing for one time step, with the samples in its inner loop and everything in float32, so that it
compiles to vector instructions. Costs are rates: one unit is worth being one metre further from the goal.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from courier.autonomy.control.fields import CELL_M, WALL_ROOM_M, Fields
from courier.autonomy.control.prediction import Company
from courier.autonomy.stopping import reach_m
from courier.core.geometry import Array
from courier.core.kernels import inlined, vector_kernel
from courier.core.motion.dynamics import ramp
from courier.core.motion.footprint import box_distance

f32: Any = np.float32

STEP_S = 0.05
DT, ZERO, HALF, ONE = f32(STEP_S), f32(0), f32(0.5), f32(1)
X, Y, COS, SIN, V, W, A = range(7)  # rows of the state. The last is the acceleration
STOP_EVERY, STOP_STEPS = 4, 30  # at these steps it must be able to stop. Later ones will be planned again in time
UNDER_WAY_MPS, TIGHT_M = f32(0.3), f32(0.06)  # loitering sets in below this speed, and this near to its turning circle
STILL_MPS, STANDING_SHARE = f32(0.02), f32(0.3)
OVERRUN_M = f32(0.06)  # over this depth, the cost of being unable to sets in
SEEN_S, HEEL_M = f32(0.25), f32(0.25)  # the age of the gate's scan when the wheels answer; and how far a leg trails
MOVING_MPS, BLIND_MPS = (ZERO, f32(0.05)), (f32(0.45), f32(1.45))  # it may always walk past a blind corner
# Where on the body's box to ask for the nearest obstacle, in half-lengths and half-widths. The centre comes first.
PROBES = np.array(((0, 0), (1, 1), (1, -1), (-1, 1), (-1, -1), (0, 1), (0, -1), (1, 0)), f32)


class Robot(NamedTuple):
    """People are kept from the box round the body, and fixed things from the body itself."""

    half_length: float
    half_width: float
    margin: float
    forward: float  # m/s
    backward: float
    cruise: float  # what it prefers not to exceed
    turn_rate: float
    speed_up: float  # m/s²
    slow_down: float
    turn: float  # rad/s²
    braking: float  # that the gate counts on
    gate_lead_s: float  # for how much longer than the rollouts the gate allows before braking begins
    box_x: float = 0.0  # the middle of the box, in the base frame
    box_y: float = 0.0


class Weights(NamedTuple):
    heading: float = 0.5  # facing away from the way to go
    reversing: float = 2.0
    hurrying: float = 3.0  # for the square of the speed beyond cruising
    acceleration: float = 1.2  # it damps the speed, which among people would otherwise swing
    jerk: float = 0.045
    jolt_mps3: float = 13.0  # beyond this the cost of jerk grows only in proportion, so that it can still brake hard
    turning: float = 0.06
    turn_acceleration: float = 0.016
    swerving: float = 0.8  # sideways acceleration beyond what is comfortable
    comfortable_mps2: float = 1.2
    wall: float = 1.5  # passing close to something fixed
    crash: float = 300.0
    loitering: float = 4.0  # being slow where it could not turn: it would block a doorway, or be wedged
    personal_space: float = 8.0  # for the square of the intrusion in metres
    berth: float = 1.0  # likewise, but only for the worst, or a crowd would leave no way through
    risk: float = 42.0  # being inside a person's uncertainty
    pushing: float = 0.3  # how much worse that is for each m/s of the robot's own speed
    creeping: float = 0.5  # and for moving too slowly to dodge, which only turns a bump into an emergency stop
    foresight_s: float = 1.1  # a predicted meeting with a person counts half at this distance in time
    overrun: float = 8.0  # being unable to stop short of something fixed
    tailgating: float = 30.0  # or of where someone's heels are, as the gate demands
    hitting: float = 60.0  # or of someone who swerves, for the square of the shortfall in metres
    bumped: float = 0.2  # the share of that for being met from any side while it moves
    hidden: float = 6.0  # like `hitting`, for someone who may be behind a corner
    wavering: float = 0.5  # once, for giving up the last plan


@vector_kernel
def score(start: Array, commands: Array, fields: Fields, company: Company, robot: Robot, weights: Weights) -> Array:
    """The cost of each sample. `commands` (steps, 2, samples) is overwritten with the velocities really reached."""
    steps, _, samples = commands.shape
    state, stopped = np.empty((len(start), samples), f32), np.empty((len(start), samples), f32)
    for row in range(len(start)):
        state[row] = start[row]
    costs, crashed, unfinished = np.zeros(samples, f32), np.zeros(samples, f32), np.empty(samples, f32)
    gaps, cells, found = np.empty(samples, f32), np.empty(samples, np.uint32), np.empty(4 * samples, f32)
    _locate(state, ZERO, ZERO, len(fields.to_go), f32(2 * CELL_M), cells[:1])
    _gaps_to_walls(state, fields, robot, cells[:1], found, gaps[:1])
    margin = min(robot.margin, gaps[0] - f32(0.005))  # a robot that is already too close may still leave
    for step in range(steps):
        _accelerate(state[V], state[W], state[A], commands[step, 0], commands[step, 1], robot, weights, costs)
        _move(state[X], state[Y], state[COS], state[SIN], state[V], state[W])
        _locate(state, ZERO, ZERO, len(fields.to_go), f32(2 * CELL_M), cells)
        _cost_of_progress(state, fields.to_go, weights, cells, found, unfinished, costs)
        _gaps_to_walls(state, fields, robot, cells, found, gaps)
        _cost_of_walls(gaps, state[V], margin, weights, crashed, costs)
        if step % STOP_EVERY == STOP_EVERY - 1:
            _cost_of_loitering(state, fields.nearest, unfinished, robot, weights, cells, found, costs)
        ahead_s = f32(step + 1) * DT
        belief, work = ONE / (ONE + (ahead_s / weights.foresight_s) ** 2), found.reshape(4, samples)
        if len(company.forecast[step]):
            _cost_of_people(state, company.forecast[step], belief, robot, weights, work, costs)
        if step % STOP_EVERY == 1 and step < STOP_STEPS:
            _brake(state, robot.gate_lead_s, robot, stopped)
            _locate(stopped, ZERO, ZERO, len(fields.to_go), f32(2 * CELL_M), cells)
            _gaps_to_walls(stopped, fields, robot, cells, found, gaps)
            _cost_of_overrun(gaps, state[V], margin, f32(STOP_EVERY) * weights.overrun, costs)
            _cost_of_tailgating(
                stopped, company.walkers, ahead_s - SEEN_S, f32(STOP_EVERY) * belief * weights.tailgating, robot, costs
            )
            _brake(state, ZERO, robot, stopped)
            share, times = f32(STOP_EVERY) * belief, (ahead_s, company.lag_s)
            weight = share * weights.hitting
            _cost_of_hitting(
                stopped, company.walkers, times, (weight, weight * weights.bumped), MOVING_MPS, robot, work, costs
            )
            _cost_of_hitting(
                stopped, company.hidden, times, (share * weights.hidden, ZERO), BLIND_MPS, robot, work, costs
            )
    return costs * DT


@vector_kernel
def _accelerate(
    v: Array, w: Array, a: Array, want_v: Array, want_w: Array, robot: Robot, weights: Weights, costs: Array
) -> None:
    for k in range(len(v)):
        target = min(max(want_v[k], -robot.backward), robot.forward)
        want_v[k] = ramp(v[k], target, robot.speed_up * DT, robot.slow_down * DT)
    for k in range(len(v)):
        reached, acceleration = want_v[k], (want_v[k] - v[k]) / DT
        jerk = abs(acceleration - a[k]) / DT
        comfort = weights.acceleration * acceleration**2 + weights.jerk * jerk * min(jerk, weights.jolt_mps3)
        pace = weights.reversing * max(-reached, ZERO) + weights.hurrying * max(reached - robot.cruise, ZERO) ** 2
        v[k], a[k], costs[k] = reached, acceleration, costs[k] + comfort + pace
    for k in range(len(w)):
        target = min(max(want_w[k], -robot.turn_rate), robot.turn_rate)
        reached = ramp(w[k], target, robot.turn * DT, robot.turn * DT)
        costs[k] += weights.turn_acceleration * ((reached - w[k]) / DT) ** 2 + weights.turning * reached**2
        costs[k] += weights.swerving * max(abs(v[k] * reached) - weights.comfortable_mps2, ZERO) ** 2
        w[k] = want_w[k] = reached


@vector_kernel
def _brake(state: Array, lead_s: float, robot: Robot, stopped: Array) -> None:
    """Where each would stand if it braked after `lead_s`. The rows of the velocity stay as they were."""
    x, y, cos, sin, v, w = state[X], state[Y], state[COS], state[SIN], state[V], state[W]
    stopped[V], stopped[W], turns = v, w, stopped[A]
    for k in range(len(x)):
        turns[k] = w[k] * (lead_s + HALF * abs(w[k]) / robot.turn)
    for k in range(len(x)):
        turn_cos, turn_sin = ONE - HALF * turns[k] ** 2, turns[k] - turns[k] ** 3 / f32(6)
        stopped[COS, k], stopped[SIN, k] = cos[k] * turn_cos - sin[k] * turn_sin, sin[k] * turn_cos + cos[k] * turn_sin
    for row, was, begins, ends in ((X, x, cos, stopped[COS]), (Y, y, sin, stopped[SIN])):
        into = stopped[row]
        for k in range(len(x)):  # most of the turn comes early
            into[k] = was[k] + v[k] * (lead_s + HALF * abs(v[k]) / robot.braking) * (
                begins[k] + ends[k] + ends[k]
            ) / f32(3)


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
def _cost_of_progress(
    state: Array, to_go: Array, weights: Weights, cells: Array, found: Array, unfinished: Array, costs: Array
) -> None:
    """It also fills `unfinished`, which is one but for the last metre."""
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
        unfinished[k] = min(remaining, ONE)
        costs[k] += remaining + weights.heading * facing_away * min(remaining, ONE)


@vector_kernel
def _probe(state: Array, probe: int, fields: Fields, robot: Robot, cells: Array, found: Array, gaps: Array) -> None:
    """Lower each of `gaps` to the distance from its body to the obstacle that is nearest one probe."""
    x, y, cos, sin, nearest = state[X], state[Y], state[COS], state[SIN], fields.nearest
    ahead, aside = robot.box_x + PROBES[probe, 0] * robot.half_length, robot.box_y + PROBES[probe, 1] * robot.half_width
    _locate(state, ahead, aside, len(nearest), f32(CELL_M), cells)
    _gather(nearest.ravel().view(np.float64), cells, found.view(np.float64))  # x and y in one move
    own = found[2 * len(gaps) : 3 * len(gaps)]
    for k in range(len(gaps)):
        own[k] = _to_box(found[2 * k] - x[k], found[2 * k + 1] - y[k], cos[k], sin[k], robot)
    for normal_x, normal_y, offset, _ in fields.cuts:
        for k in range(len(gaps)):
            dx, dy = found[2 * k] - x[k], found[2 * k + 1] - y[k]
            beyond = normal_x * (cos[k] * dx + sin[k] * dy) + normal_y * (cos[k] * dy - sin[k] * dx) - offset
            own[k] += max(beyond - own[k], ZERO)
    for k in range(len(gaps)):
        gaps[k] -= max(gaps[k] - own[k], ZERO)  # min() would compile to a masked store, which is slow on AMD


@inlined
def _to_box(dx: float, dy: float, cos: float, sin: float, robot: Robot) -> float:
    ahead, aside = cos * dx + sin * dy - robot.box_x, cos * dy - sin * dx - robot.box_y
    return box_distance(ahead, aside, robot.half_length, robot.half_width)


@inlined
def _radius(robot: Robot) -> float:
    """Of the circle that the box sweeps."""
    return math.hypot(robot.half_length + abs(robot.box_x), robot.half_width + abs(robot.box_y))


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
        _probe(some, probe, fields, robot, cells[:count], found, their_gaps)
    for k in range(count):
        gaps[close[k]] = their_gaps[k]


@vector_kernel
def _cost_of_walls(gaps: Array, v: Array, margin: float, weights: Weights, crashed: Array, costs: Array) -> None:
    for k in range(len(costs)):
        closeness = max(ONE - gaps[k] / f32(WALL_ROOM_M), ZERO)
        crashed[k] += (ONE - crashed[k]) * f32(gaps[k] < margin)  # for good: passing through a thin wall earns nothing
        costs[k] += weights.wall * closeness**2 * (HALF + v[k] ** 2) + weights.crash * crashed[k]


@vector_kernel
def _cost_of_loitering(
    state: Array,
    nearest: Array,
    unfinished: Array,
    robot: Robot,
    weights: Weights,
    cells: Array,
    found: Array,
    costs: Array,
) -> None:
    """So it waits before a narrow place until it can drive right through."""
    _locate(state, ZERO, ZERO, len(nearest), f32(CELL_M), cells)
    _gather(nearest.ravel().view(np.float64), cells, found.view(np.float64))
    x, y, v, per_mps = state[X], state[Y], state[V], ONE / min(UNDER_WAY_MPS, HALF * robot.forward + DT)
    needed = _radius(robot) + robot.margin + TIGHT_M
    for k in range(len(costs)):
        room = math.sqrt((found[2 * k] - x[k]) ** 2 + (found[2 * k + 1] - y[k]) ** 2)
        tightness, slowness = min(max((needed - room) / TIGHT_M, ZERO), ONE), max(ONE - abs(v[k]) * per_mps, ZERO)
        costs[k] += f32(STOP_EVERY) * weights.loitering * tightness * slowness * unfinished[k] ** 2


@vector_kernel
def _cost_of_overrun(gaps: Array, v: Array, margin: float, weight: float, costs: Array) -> None:
    """`gaps` are those at which each would come to rest. If it would not, the gate would step in, and with a jolt."""
    for k in range(len(costs)):
        costs[k] += weight * abs(v[k]) * min(max((margin - gaps[k]) / OVERRUN_M, ZERO), ONE)


@vector_kernel
def _cost_of_people(
    state: Array, people: Array, belief: float, robot: Robot, weights: Weights, work: Array, costs: Array
) -> None:
    """For entering someone's personal space, and much more for entering where they may be, the more so at speed."""
    x, y, cos, sin, v, w = state[X], state[Y], state[COS], state[SIN], state[V], state[W]
    ahead, aside, worst, risk_weights, closeness = work[0], work[1], work[2], work[3], np.zeros_like(costs)
    arm = robot.half_length + abs(robot.box_x)
    for k in range(len(costs)):  # the part of the change of frame that is the same for every person
        ahead[k], aside[k] = cos[k] * x[k] + sin[k] * y[k] + robot.box_x, cos[k] * y[k] - sin[k] * x[k] + robot.box_y
    for k in range(len(costs)):
        speed = abs(v[k]) + abs(w[k]) * arm
        creeping = min(speed / STILL_MPS, max(ONE - speed / UNDER_WAY_MPS, ZERO))
        risk_weights[k] = belief * weights.risk * (ONE + weights.pushing * speed + weights.creeping * creeping)
    reach = _spread(x, y) + _radius(robot)
    worst[:] = ZERO
    for at_x, at_y, radius, doubt, space, berth in people:
        space_edge, risk_edge, per_doubt = radius + space, radius + doubt, ONE / doubt
        if (at_x - x[0]) ** 2 + (at_y - y[0]) ** 2 > (reach + max(risk_edge, space_edge + berth)) ** 2:
            continue
        for k in range(len(costs)):
            out_ahead = max(abs(cos[k] * at_x - ahead[k] + sin[k] * at_y) - robot.half_length, ZERO)
            out_aside = max(abs(cos[k] * at_y - aside[k] - sin[k] * at_x) - robot.half_width, ZERO)
            distance = math.sqrt(out_ahead**2 + out_aside**2)
            intrusion, risk = max(space_edge - distance, ZERO), max((risk_edge - distance) * per_doubt, ZERO)
            costs[k] += risk_weights[k] * risk**2
            closeness[k] += intrusion**2
            worst[k] += max(min(space_edge + berth - distance, berth) - worst[k], ZERO)
    for k in range(len(costs)):  # whoever comes near a robot that stands has chosen to, so it need not flee
        imposing = min(STANDING_SHARE + abs(v[k]), ONE)
        costs[k] += belief * imposing * (weights.personal_space * closeness[k] + weights.berth * worst[k] ** 2)


@vector_kernel
def _cost_of_tailgating(
    stopped: Array, walkers: Array, time_s: float, weight: float, robot: Robot, costs: Array
) -> None:
    """The gate takes everyone to stand still, even those who are walking away."""
    x, y, cos, sin, v = stopped[X], stopped[Y], stopped[COS], stopped[SIN], stopped[V]
    furthest = _spread(x, y) + _radius(robot) + HEEL_M
    for start_x, start_y, vx, vy, radius, _ in walkers:
        at_x, at_y = start_x + vx * time_s, start_y + vy * time_s
        if (at_x - x[0]) ** 2 + (at_y - y[0]) ** 2 > (furthest + radius) ** 2:
            continue
        for k in range(len(costs)):
            gap = _to_box(at_x - x[k], at_y - y[k], cos[k], sin[k], robot)
            costs[k] += weight * abs(v[k]) * max(radius + HEEL_M - gap, ZERO) ** 2


@vector_kernel
def _cost_of_hitting(
    stopped: Array,
    walkers: Array,
    times_s: tuple[float, float],
    weights: tuple[float, float],
    onset_mps: tuple[float, float],
    robot: Robot,
    work: Array,
    costs: Array,
) -> None:
    """For what someone could reach of each body by the time it stands: of its leading face, and of any part.

    `times_s` is the time of this step and the company's lag. The cost sets in between the speeds of `onset_mps`.
    """
    x, y, cos, sin, v, w = stopped[X], stopped[Y], stopped[COS], stopped[SIN], stopped[V], stopped[W]
    braking_s, faces, face_weights, body_weights = work[0], work[1], work[2], work[3]
    for k in range(len(costs)):
        braking_s[k], faces[k] = abs(v[k]) / robot.braking, math.copysign(robot.half_length, v[k])
    slow, per_mps, arm = onset_mps[0], ONE / (onset_mps[1] - onset_mps[0]), robot.half_length + abs(robot.box_x)
    for k in range(len(costs)):
        face_weights[k] = weights[0] * min(max(abs(v[k]) - slow, ZERO) * per_mps, ONE)
        body_weights[k] = weights[1] * min(max(abs(v[k]) + abs(w[k]) * arm - slow, ZERO) * per_mps, ONE)
    longest_s = max(robot.forward, robot.backward) / robot.braking
    furthest = _spread(x, y) + _radius(robot)
    for start_x, start_y, vx, vy, radius, drift in walkers:
        at_x, at_y = start_x + vx * times_s[0], start_y + vy * times_s[0]
        most = furthest + reach_m(radius, drift, times_s[1] + longest_s) + math.hypot(vx, vy) * longest_s
        if (at_x - x[0]) ** 2 + (at_y - y[0]) ** 2 > most**2:
            continue
        for k in range(len(costs)):
            dx, dy = at_x + vx * braking_s[k] - x[k], at_y + vy * braking_s[k] - y[k]
            ahead = cos[k] * dx + sin[k] * dy - robot.box_x
            out_aside = max(abs(cos[k] * dy - sin[k] * dx - robot.box_y) - robot.half_width, ZERO)
            reach = reach_m(radius, drift, times_s[1] + braking_s[k])
            of_face = max(reach - math.sqrt((ahead - faces[k]) ** 2 + out_aside**2), ZERO)
            of_body = max(reach - math.sqrt(max(abs(ahead) - robot.half_length, ZERO) ** 2 + out_aside**2), ZERO)
            costs[k] += face_weights[k] * of_face**2 + body_weights[k] * of_body**2


@vector_kernel
def _spread(x: Array, y: Array) -> float:
    """How far the furthest sample is from the first, rounded up. An integer maximum vectorizes; a float's does not."""
    most = np.int32(0)
    for k in range(len(x)):
        most = max(most, np.int32(f32(256) * ((x[k] - x[0]) ** 2 + (y[k] - y[0]) ** 2)))
    return math.sqrt(f32(most + 1) / f32(256))
