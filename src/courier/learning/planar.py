"""The planar simulator: many robots, each on a course of its own, stepped in one call."""

import math
from typing import Any

import numpy as np

from courier.autonomy.policy.encoder import BEAMS, COMMANDS, PATH_POINTS, PERSON_RADIUS_M, REACH_M, command_of, encode
from courier.autonomy.policy.shield import is_safe
from courier.core.geometry import Array
from courier.core.kernels import inlined, kernel, vector_kernel
from courier.core.motion.footprint import box_distance
from courier.learning.courses import HALF_M, STARTS
from courier.learning.planar_base import LOOK_STEPS, LOOKS, REMEMBERED, drive, gate_share, reverse_mps
from courier.learning.planar_senses import WORK_SHAPE, cast, height, plan
from courier.learning.planar_tracker import is_in_sight, track
from courier.learning.rewards import (
    ARRIVAL_M,
    ARRIVAL_MPS,
    BRUSH_M,
    BUMP,
    CONTACT,
    GATE,
    SPACE,
    intrusion,
    reward_for,
)
from courier.learning.walkers import MOST_WALKERS, RING_M, enter, walk

f32: Any = np.float32

REPLAN_STEPS, MOST_STEPS = 5, 300
RUNNING, ARRIVED, TOUCHED, TIMED_OUT = range(4)
NOISE_POOL = 1 << 14
LEGS_M = 0.15  # the radius that a lidar sees of a person
CONVERGING_SHARE = 0.25  # of the crowds in the open, who all make for one spot at once

# One draw from the randomization ranges, in the terms of this simulator.
_PHYSICS = ("delay_s", "most_mps2", "wheel_scale", "veer_per_m", "gate_delay_s", "gate_braking_mps2")
_SENSING = ("lidar_noise_m", "lidar_dropout", "path_error_m", "ignoring_share", "sees_the_ground")
DRAW = np.dtype([(name, float) for name in (*_PHYSICS, *_SENSING)])
_MOTION = ("x", "y", "cos", "sin", "v", "w")
_EPISODE = ("cap_mps", "reverse_mps", "to_go_m", "off_x", "off_y", "flow", "flow_rad", "person_gap_m", "intrusion")
STATE = np.dtype(
    [
        ("draw", DRAW),
        *((name, float) for name in (*_MOTION, *_EPISODE)),
        *((name, int) for name in ("course", "steps", "walkers", "path_points", "tracked")),
        ("converging", bool),
        ("at_wall", bool),  # or off the course
        ("sent", float, (REMEMBERED, 2)),  # by the gate, newest first
        ("looks", float, (LOOKS, 4)),  # x, y, cos and sin
        ("path", float, (PATH_POINTS, 2)),
        ("fan", f32, BEAMS),
        ("people", f32, (MOST_WALKERS, 4)),  # as tracked, in the base frame
    ],
    align=True,
)


@kernel
def seed_kernels(seed: int) -> None:
    np.random.seed(seed)


@vector_kernel
def reset(chosen: Array, states: Array, walkers: Array, world: Any, level: float, observations: Array) -> None:
    """Begin new episodes for the `chosen` robots. `level`, from 0 to 1, bounds the difficulty and the crowd."""
    work = np.empty(WORK_SHAPE, f32)
    for index in chosen:
        state = states[index]
        state.course = np.random.randint(max(1, int(level * len(world.courses))))
        course = world.courses[state.course]
        state.draw = world.draws[course.robot, np.random.randint(world.draws.shape[1])]
        if np.random.random() < 0.6:
            state.draw.ignoring_share = 1.0  # recorded people never give way
        _put_down(state, course, world.robots[course.robot])
        state.walkers = int(level * course.crowding * np.random.random() ** 1.2 * (MOST_WALKERS + 0.99))
        state.converging = course.crowding > 0.9 and np.random.random() < CONVERGING_SHARE
        state.walkers = min(state.walkers + 6, 22) if state.converging else state.walkers
        for person in range(state.walkers):
            enter(walkers[index, person], walkers[index, max(person - 1, 0)], state, course.flow, world.strides, True)
        _sense(state, walkers[index], world, work, observations[index])


@vector_kernel
def step(actions: Array, states: Array, walkers: Array, world: Any, results: Any) -> None:
    """Fill `results` with each robot's next observation, reward, costs and ending."""
    work, motion = np.empty(WORK_SHAPE, f32), np.empty((2, 2))
    for index in range(len(states)):
        state = states[index]
        course = world.courses[state.course]
        robot = world.robots[course.robot]
        v, w = command_of(actions[index], state.cap_mps, state.reverse_mps, robot)
        share = gate_share(state, robot, state.fan, v, w)
        motion[0, 0], motion[0, 1], motion[1, 0], motion[1, 1] = state.v, state.w, state.sent[0, 0], state.sent[0, 1]
        braking = state.draw.gate_braking_mps2, state.draw.gate_delay_s
        share *= is_safe(v, w, motion, state.people[: state.tracked], robot, *braking)
        change_v, change_w = v - state.sent[0, 0], w - state.sent[0, 1]
        drive(state, robot, share * v, share * w)
        _move_people(state, walkers[index], course, world)
        state.steps += 1
        if state.steps % REPLAN_STEPS == 0:
            plan(state, course)
        if state.steps % LOOK_STEPS == 0:
            _look(state, state.steps // LOOK_STEPS % LOOKS)
        _sense(state, walkers[index], world, work, results.observations[index])

        before_m, state.to_go_m = state.to_go_m, height(course.to_go, state.x, state.y)
        there = (state.x - course.goal[0]) ** 2 + (state.y - course.goal[1]) ** 2 < ARRIVAL_M**2
        touched = state.at_wall or state.person_gap_m < BRUSH_M
        arrived = there and abs(state.v) < ARRIVAL_MPS and not touched
        over = state.steps >= MOST_STEPS
        results.endings[index] = TOUCHED if touched else ARRIVED if arrived else TIMED_OUT if over else RUNNING
        results.rewards[index] = reward_for(before_m - state.to_go_m, arrived, state.v, change_v, change_w)
        results.costs[index, CONTACT] = touched
        results.costs[index, BUMP] = touched and (abs(state.v) > 0.02 or abs(state.w) > 0.05)
        results.costs[index, SPACE] = state.intrusion
        results.costs[index, GATE] = 1 - share


@inlined
def _put_down(state: Any, course: Any, robot: Any) -> None:
    start = np.random.randint(STARTS)
    state.x, state.y, state.v, state.w, state.steps = course.starts[start, 0], course.starts[start, 1], 0.0, 0.0, 0
    yaw = np.random.uniform(-1, 1) * (math.pi if np.random.random() < 0.25 else 0.8)
    state.cos, state.sin, state.sent[:] = math.cos(yaw), math.sin(yaw), 0.0
    state.cap_mps = robot.speed * (1.0 if np.random.random() < 0.85 else np.random.uniform(0.3, 1.0))
    state.off_x = np.random.normal(0, state.draw.path_error_m)
    state.off_y = np.random.normal(0, state.draw.path_error_m)
    state.flow, state.flow_rad = np.random.random(), np.random.uniform(0, math.pi)
    state.to_go_m = height(course.to_go, state.x, state.y)
    plan(state, course)
    for look in range(LOOKS):
        _look(state, look)


@inlined
def _look(state: Any, look: int) -> None:
    state.looks[look, 0], state.looks[look, 1] = state.x, state.y
    state.looks[look, 2], state.looks[look, 3] = state.cos, state.sin


@inlined
def _move_people(state: Any, walkers: Array, course: Any, world: Any) -> None:
    at = np.random.randint(NOISE_POOL - MOST_WALKERS)
    for person in range(state.walkers):
        walker = walkers[person]
        walk(walker, state, world.strides, world.noise[at + person])
        if not state.converging and (walker.x - state.x) ** 2 + (walker.y - state.y) ** 2 > RING_M**2:
            enter(walker, walkers[max(person - 1, 0)], state, course.flow, world.strides, False)


@vector_kernel
def _sense(state: Any, walkers: Array, world: Any, work: Array, observation: Array) -> None:
    course = world.courses[state.course]
    robot, fan = world.robots[course.robot], state.fan
    fan[:] = REACH_M
    cast(fan, course.discs, course.count, state.x, state.y, state.cos, state.sin, work)
    touching = 0
    for beam in range(BEAMS):
        touching += fan[beam] < robot.outline[beam]
    state.at_wall = touching > 0 or max(abs(state.x), abs(state.y)) > HALF_M

    bodies, state.tracked, state.person_gap_m, state.intrusion = np.empty((3, MOST_WALKERS), f32), 0, 9.0, 0.0
    for person in range(state.walkers):
        walker = walkers[person]
        bodies[0, person], bodies[1, person], bodies[2, person] = walker.x, walker.y, LEGS_M
        dx, dy = walker.x - state.x, walker.y - state.y
        ahead, aside = state.cos * dx + state.sin * dy, state.cos * dy - state.sin * dx
        gap_m = box_distance(ahead, aside, robot.half_length, robot.half_width) - PERSON_RADIUS_M
        state.person_gap_m = min(state.person_gap_m, gap_m)
        closing_x, closing_y = walker.vx - state.v * state.cos, walker.vy - state.v * state.sin
        state.intrusion = max(state.intrusion, intrusion(dx, dy, closing_x, closing_y, robot.half_width))
    cast(fan, bodies, state.walkers, state.x, state.y, state.cos, state.sin, work)
    at = np.random.randint(NOISE_POOL - 3 * MOST_WALKERS)
    for person in range(state.walkers):
        walker = walkers[person]
        ahead, aside = _to_base(state, walker.x - state.x, walker.y - state.y)
        is_listed = track(walker, is_in_sight(fan, ahead, aside), world.noise, at + 3 * person)
        if is_listed and ahead**2 + aside**2 < RING_M**2:
            row, state.tracked = state.tracked, state.tracked + 1
            state.people[row, 0], state.people[row, 1] = _to_base(
                state, walker.seen_x - state.x, walker.seen_y - state.y
            )
            state.people[row, 2], state.people[row, 3] = _to_base(state, walker.seen_vx, walker.seen_vy)

    # A real lidar has two beams or more for each of the fan's, and `View` averages those that are close by.
    at = np.random.randint(NOISE_POOL - BEAMS)
    sigma_m, dropout = f32(state.draw.lidar_noise_m / 2), f32(state.draw.lidar_dropout**2)
    noise, luck = world.noise[at:], world.luck[at:]
    for beam in range(BEAMS):
        lost = luck[beam] < dropout or fan[beam] >= REACH_M
        fan[beam] = f32(REACH_M) if lost else fan[beam] + sigma_m * noise[beam]

    path, motion = np.empty((state.path_points, 2)), np.empty((COMMANDS + 1, 2))
    for point in range(len(path)):
        path[point, 0], path[point, 1] = _to_base(state, state.path[point, 0] - state.x, state.path[point, 1] - state.y)
    motion[0, 0], motion[0, 1] = state.v, state.w
    for age in range(COMMANDS):
        motion[age + 1, 0], motion[age + 1, 1] = state.sent[age, 0], state.sent[age, 1]
    state.reverse_mps = reverse_mps(state, robot)
    encode(observation, fan, path, state.people[: state.tracked], motion, state.cap_mps, state.reverse_mps, robot)


@inlined
def _to_base(state: Any, x: float, y: float) -> tuple[float, float]:
    return state.cos * x + state.sin * y, state.cos * y - state.sin * x
