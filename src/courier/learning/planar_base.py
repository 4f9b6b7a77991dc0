"""The base in the planar simulator, and a sketch of the safety gate before it."""

import math
from typing import Any

import numpy as np

from courier.autonomy.ground import backing
from courier.autonomy.policy.encoder import BEAM_X, BEAM_Y, BEAMS, PERIOD_S
from courier.core.geometry import Array
from courier.core.kernels import inlined, vector_kernel
from courier.core.motion.dynamics import ramp
from courier.core.motion.footprint import clearance

SUBSTEPS, REMEMBERED = 4, 5  # of a period; commands
SHARES = (1.0, 0.6, 0.2)  # of a command, that the gate tries in turn
LOOKS, LOOK_STEPS = 12, 6  # the poses from which it remembers the ground, and the steps between them
SEEN_M, SEEN_SLOPE = (0.75, 3.0), 0.85  # of the ground that a depth camera shows: how far ahead, and how it widens


@inlined
def drive(state: Any, robot: Any, v: float, w: float) -> None:
    """Send a command, and move for one period. The base obeys late, and no harder than its grip and motors allow."""
    for age in range(REMEMBERED - 1, 0, -1):
        state.sent[age, 0], state.sent[age, 1] = state.sent[age - 1, 0], state.sent[age - 1, 1]
    state.sent[0, 0], state.sent[0, 1] = v, w
    dt = PERIOD_S / SUBSTEPS
    gain, loss = min(robot.speed_up, state.draw.most_mps2) * dt, min(robot.slow_down, state.draw.most_mps2) * dt
    for substep in range(SUBSTEPS):
        age = min(max(math.ceil((state.draw.delay_s - (substep + 0.5) * dt) / PERIOD_S), 0), REMEMBERED - 1)
        next_v = ramp(state.v, state.sent[age, 0], gain, loss)
        next_w = ramp(state.w, state.sent[age, 1], robot.turn * dt, robot.turn * dt)
        travel = state.draw.wheel_scale * (state.v + next_v) / 2 * dt
        turn = state.draw.wheel_scale * (state.w + next_w) / 2 * dt + state.draw.veer_per_m * travel
        state.x, state.y, state.cos, state.sin = _advance(state.x, state.y, state.cos, state.sin, travel, turn)
        state.v, state.w = next_v, next_w


@inlined
def _advance(
    x: float, y: float, cos: float, sin: float, travel: float, turn: float
) -> tuple[float, float, float, float]:
    turn_cos, turn_sin = 1 - turn**2 / 2 + turn**4 / 24, turn - turn**3 / 6
    next_cos, next_sin = cos * turn_cos - sin * turn_sin, sin * turn_cos + cos * turn_sin
    return x + travel * (cos + next_cos) / 2, y + travel * (sin + next_sin) / 2, next_cos, next_sin


@vector_kernel
def gate_share(state: Any, robot: Any, fan: Array, v: float, w: float) -> float:
    """How much of a command the robot could obey and still stop short, however late the base. As the gate does."""
    fastest = max(abs(state.v), abs(v))
    stopping_s = state.draw.gate_delay_s + PERIOD_S + fastest / (2 * state.draw.gate_braking_mps2)
    reach_m = robot.half_length + robot.half_width / 2 + 0.1 + fastest * stopping_s
    count = 0
    for beam in range(BEAMS):
        count += fan[beam] < reach_m
    if count == 0:
        return 1.0
    points, count = np.empty((2, count), np.float32), 0
    for beam in range(BEAMS):
        if fan[beam] < reach_m:
            points[0, count], points[1, count] = fan[beam] * BEAM_X[beam], fan[beam] * BEAM_Y[beam]
            count += 1
    hull = np.array(((0.0, 0.0, robot.half_length, robot.half_width),))
    now_m = clearance(points, 0.0, 0.0, 1.0, 0.0, hull, 0.0)
    margin_m = min(robot.margin, now_m - 0.002)
    for share in SHARES:
        if _stops_short(state, robot, hull, points, share * v, share * w, margin_m):
            return share
    return 0.0


@inlined
def _stops_short(state: Any, robot: Any, hull: Array, points: Array, v: float, w: float, margin_m: float) -> bool:
    pending = math.ceil(state.draw.gate_delay_s / PERIOD_S - 1e-6)
    x, y, cos, sin, speed, rate = 0.0, 0.0, 1.0, 0.0, state.v, state.w
    for step in range(40):
        dt, want_v, want_w = PERIOD_S, 0.0, 0.0
        if step < pending:
            dt, age = state.draw.gate_delay_s / pending, pending - 1 - step
            want_v, want_w = state.sent[age, 0], state.sent[age, 1]
        elif step == pending:
            want_v, want_w = v, w
        elif speed == 0 and rate == 0:
            break
        next_v = ramp(speed, want_v, robot.speed_up * dt, state.draw.gate_braking_mps2 * dt)
        next_w = ramp(rate, want_w, robot.turn * dt, robot.turn * dt)
        x, y, cos, sin = _advance(x, y, cos, sin, (speed + next_v) / 2 * dt, (rate + next_w) / 2 * dt)
        speed, rate = next_v, next_w
        if step >= pending and clearance(points, x, y, cos, sin, hull, 0.0) < margin_m:
            return False
    return True


@inlined
def reverse_mps(state: Any, robot: Any) -> float:
    """How fast it may back. One that looks at the ground does so only where it has seen some."""
    for share in backing.SHARES:
        behind_m, is_seen = robot.half_length + 0.1 + share * robot.reverse * backing.LOOK_S, True
        for aside_m in (-robot.half_width, robot.half_width):
            x = state.x - behind_m * state.cos - aside_m * state.sin
            y = state.y - behind_m * state.sin + aside_m * state.cos
            is_seen = is_seen and (not state.draw.sees_the_ground or _has_seen(state, robot, x, y))
        if is_seen:
            return share * robot.reverse
    return 0.0


@inlined
def _has_seen(state: Any, robot: Any, x: float, y: float) -> bool:
    for look in range(LOOKS):
        dx, dy, cos, sin = (
            x - state.looks[look, 0],
            y - state.looks[look, 1],
            state.looks[look, 2],
            state.looks[look, 3],
        )
        ahead, aside = cos * dx + sin * dy, abs(cos * dy - sin * dx)
        is_in_view = SEEN_M[0] < ahead < SEEN_M[1] and aside < SEEN_SLOPE * (ahead - robot.half_length)
        if is_in_view or (abs(ahead) < robot.half_length + 0.1 and aside < robot.half_width + 0.1):
            return True
    return False
