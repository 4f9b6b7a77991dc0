"""Choosing the command that costs least, whatever the operator turns out to mean."""

import math
from typing import NamedTuple

import numpy as np

from courier.autonomy.stopping import DOUBT_M, braking_path, can_stop
from courier.autonomy.teleop.scene import Robot, Scene
from courier.autonomy.teleop.targets import way_to
from courier.core.geometry import Array, Twist
from courier.core.kernels import kernel, vector_kernel
from courier.core.motion.dynamics import roll_out
from courier.core.motion.footprint import body_distance, clearance

STEP_S, HELD_STEPS, STEPS = 0.14, 3, 10  # a command is held for a while, and then the best of some later turns
LATER_TURNS_RPS = (0.0, -0.4, 0.4, -1.0, 1.0)
GATE_LEAD_S = 0.15  # how much further ahead than the rollout the gate looks, by allowing for the longest delay
BLOCKED_FADE, BUMP_FADE = 0.9, 0.8  # for each step: the operator may stop by themselves, and people may give way
MOST_OFF_COURSE = 0.5  # rad². A wrong guess that lies behind the robot must not be worth stopping for
STILL = 0.02  # m/s and rad/s together


class Weights(NamedTuple):
    """One unit is worth standing still all through the rollout."""

    blocked: float = 1.3  # for the part of the rollout after it has run into something
    wall: float = 1.0  # for touching, and nothing from a clearance of the margin plus the travel in `wall_s`
    wall_s: float = 0.1
    person: float = 0.2  # for touching at 1 m/s, and nothing from `person_m`
    person_m: float = 0.6
    bump: float = 4.0  # for moving at all within `bump_m` of someone: a bump in motion is an emergency stop
    bump_m: float = 0.1
    off_gap: float = 2.0  # for each rad² away from the way through a gap
    off_place: float = 1.5  # and from the way to a place, which is known only as well as the robot's own position
    guiding: float = 0.05  # for each (rad/s)² away from the input, on the way to a target
    overruling: float = 0.6  # the same, with no target
    later: float = 0.3  # the same for the later turn, which may also be straight on


@kernel
def best_command(
    commands: Array, asked: Twist, lines: Array, belief: Array, scene: Scene, robot: Robot, weights: Weights
) -> Twist:
    """Of the commands after which the robot can stop in time, the one with the least cost over the belief.

    `commands` has rows of v, w and the share of the input that they keep.
    The belief is over the targets' `lines`, and last none of them. For each, the rest of the rollout is the best one
    for it, as if the robot were about to learn the answer. This is known as hindsight optimization.
    """
    best, least = Twist(0.0, 0.0), np.inf
    plan, in_hindsight = np.empty((STEPS, 2)), np.empty(len(belief))
    steering = belief[-1] * weights.overruling + (1 - belief[-1]) * weights.guiding
    for v, w, share in commands:
        cost = 1 - share + steering * (w - asked.w) ** 2
        if cost >= least:  # the rollout could only add to it
            continue
        plan[:, 0], plan[:, 1], in_hindsight[:] = v, w, np.inf
        for later in (asked.w, *LATER_TURNS_RPS):
            plan[HELD_STEPS:, 1] = later
            states = roll_out(scene.start, plan, STEP_S, robot.ramps)
            headings = np.exp(1j * states[:, 2])
            danger = _danger(states, headings, scene, robot, weights)
            for target in range(len(lines)):
                off_course = _off_course(states, headings, lines[target], np.sign(asked.v))
                weight = weights.off_gap if lines[target, 2] or lines[target, 3] else weights.off_place
                in_hindsight[target] = min(in_hindsight[target], danger + weight * off_course)
            in_hindsight[-1] = min(in_hindsight[-1], danger + weights.later * min(later**2, (later - asked.w) ** 2))
        cost += (belief * in_hindsight).sum()
        if cost < least and _can_stop(v, w, scene, robot):
            best, least = Twist(v, w), cost
    return best


@kernel
def _can_stop(v: float, w: float, scene: Scene, robot: Robot) -> bool:
    """Short of people with the measured delay, and short of the scan with any delay, or the gate would step in."""
    if not can_stop(scene.start, v, w, robot.ramps, scene.delay_s, scene.people, robot.hull):
        return False
    for start in scene.extreme_starts:
        if _nears_a_return(braking_path(start, v, w, robot.ramps), scene.returns, robot):
            return False
    return True


@kernel
def _nears_a_return(path: Array, returns: Array, robot: Robot) -> bool:
    """As for the gate, what is inside the margin already may be slid past or left, but not come nearer to."""
    margin_m = robot.margin_m
    for step, (x, y, yaw, _, _) in enumerate(path):
        clearance_m = clearance(returns, x, y, math.cos(yaw), math.sin(yaw), robot.hull, 0.0)
        if step == 0:
            margin_m = min(margin_m, clearance_m - 0.005)
        if clearance_m < margin_m:
            return True
    return False


@vector_kernel
def _danger(states: Array, headings: Array, scene: Scene, robot: Robot, weights: Weights) -> float:
    total = 0.0
    for step in range(1, len(states)):
        x, y, v, cos, sin = states[step, 0], states[step, 1], states[step, 3], headings[step].real, headings[step].imag
        # The gate keeps the ground clear on which the robot would stop, so that counts as part of the body.
        shift_m = v * (GATE_LEAD_S + abs(v) / (2 * robot.ramps.slow_down)) / 2
        wall_m = clearance(scene.fixed, x + shift_m * cos, y + shift_m * sin, cos, sin, robot.hull, abs(shift_m))
        if wall_m < 0:
            return (total + weights.blocked * (len(states) - step) * BLOCKED_FADE**step) / STEPS
        total += weights.wall * max(0.0, 1 - wall_m / (robot.margin_m + weights.wall_s * abs(v))) ** 2
        ahead_s = scene.delay_s + step * STEP_S
        for px, py, vx, vy, radius_m, _ in scene.people:
            dx, dy = px + vx * ahead_s - x, py + vy * ahead_s - y
            gap_m = body_distance(dx, dy, cos, sin, robot.hull, 0.0) - radius_m + DOUBT_M
            total += weights.person * abs(v) * max(0.0, 1 - gap_m / weights.person_m) ** 2
            if gap_m < weights.bump_m and abs(v) + abs(states[step, 4]) > STILL:
                total += weights.bump * BUMP_FADE**step
    return total / STEPS


@vector_kernel
def _off_course(states: Array, headings: Array, line: Array, direction: float) -> float:
    """About the mean square of the angle between the way that the robot goes and the way to the target."""
    total = 0.0
    for step in range(2, len(states), 2):
        dx, dy = way_to(line, states[step, 0], states[step, 1])
        if dx == 0 and dy == 0:
            break
        along = dx * headings[step].real + dy * headings[step].imag
        total += min(2 - 2 * direction * along / math.sqrt(dx * dx + dy * dy), MOST_OFF_COURSE)
    return total / (STEPS // 2)
