"""The test that the MPC and shared autonomy put to every command: could the robot obey it, and still stop in time?

No part of the body may move toward someone whom it touches, however they swerve within limits. That is passive motion
safety (Bouraine, Fraichard and Salhi, 2012), less the need to be at rest for someone who comes from behind.
"""

import math
from typing import Any

import numpy as np

from courier.core.geometry import Array
from courier.core.kernels import inlined, kernel
from courier.core.messages import People
from courier.core.motion.dynamics import Ramps, roll_out
from courier.core.motion.footprint import body_distance

STEP_S, HELD_STEPS = 0.05, 2
GENTLE_MPS = 0.03  # toward a person
DOUBT_M = 0.05  # about where a person is, and how large
HALF_SWERVE_MPS2: Any = np.float32(1.5 / 2)  # of how hard they may turn off their course
BRUSH_M, CLOSER_M = 0.05, 0.03  # a gap that counts as a touch; and, for one who is that near already, as closing in
AS_BAD = 1.05  # a ratio of risks that counts as equal
DRIFT_SIGMAS, MOST_DRIFT_MPS = 0.5, 0.15  # of the tracker's doubt about their velocity. The swerve covers the rest


def walkers_at(people: People, time: float, radius_m: float) -> Array:
    """Rows of x, y, vx, vy, radius, and the speed at which they may be drifting off that course.

    They may have begun to swerve when they were last seen.
    """
    age_s, drifts_mps = max(time - people.stamp, 0.0), np.minimum(DRIFT_SIGMAS * people.velocity_sigma, MOST_DRIFT_MPS)
    radii_m = radius_m + DOUBT_M + age_s * (drifts_mps + HALF_SWERVE_MPS2 * age_s)
    positions = people.positions + people.velocities * age_s
    return np.column_stack((positions, people.velocities, radii_m, drifts_mps + 2 * HALF_SWERVE_MPS2 * age_s))


@inlined
def reach_m(radius_m: float, drift_mps: float, seconds: float) -> float:
    """How far from their predicted place a part of someone may be after this long."""
    return radius_m + seconds * (drift_mps + HALF_SWERVE_MPS2 * seconds)


@kernel
def braking_path(start: Array, v: float, w: float, ramps: Ramps) -> Array:
    """The states while a command is obeyed for a moment, and then until the robot stands."""
    fastest, sharpest = max(abs(start[3]), abs(v)), max(abs(start[4]), abs(w))
    braking_s = max(fastest / ramps.slow_down, sharpest / ramps.turn)
    plan = np.zeros((HELD_STEPS + math.ceil(braking_s / STEP_S) + 1, 2))
    plan[:HELD_STEPS, 0], plan[:HELD_STEPS, 1] = v, w
    return roll_out(start, plan, STEP_S, ramps)


@kernel
def can_stop(
    start: Array,
    v: float,
    w: float,
    ramps: Ramps,
    delay_s: float,
    walkers: Array,
    hull: Array,
) -> bool:
    """Where it is too late to be sure of that, a command passes if it is no worse than braking at once."""
    among = delay_s, walkers, hull
    risk = intrusion(braking_path(start, v, w, ramps), *among)
    return risk == 0 or risk <= AS_BAD * intrusion(braking_path(start, 0.0, 0.0, ramps), *among)


@kernel
def intrusion(path: Array, delay_s: float, walkers: Array, hull: Array) -> float:
    """How far the body moves toward people, times how deep it then is in their reach (m²). Zero is safe.

    The path begins `delay_s` after the time of `walkers`. People are kept from the whole box round the body.
    """
    total, (box_x, box_y, half_length, half_width) = 0.0, hull[0]
    for px, py, vx, vy, radius_m, drift_mps in walkers:
        for step, (x, y, yaw, v, w) in enumerate(path):
            ahead_s, cos, sin = delay_s + step * STEP_S, math.cos(yaw), math.sin(yaw)
            dx, dy = px + vx * ahead_s - x, py + vy * ahead_s - y
            ahead, aside = cos * dx + sin * dy, cos * dy - sin * dx
            part_x = min(max(ahead, box_x - half_length), box_x + half_length)
            part_y = min(max(aside, box_y - half_width), box_y + half_width)
            apart_m = math.hypot(ahead - part_x, aside - part_y)
            closing = (v - w * part_y) * (ahead - part_x) + w * part_x * (aside - part_y)
            closing_mps = closing / apart_m if apart_m else abs(v) + abs(w) * half_length
            if closing_mps > GENTLE_MPS:
                total += closing_mps * STEP_S * max(reach_m(radius_m, drift_mps, ahead_s) - apart_m, 0.0)
            elif apart_m < radius_m / 2:  # they have walked into it, and go no further
                break
    return total


@kernel
def least_gap_m(path: Array, delay_s: float, walkers: Array, hull: Array) -> float:
    """What is to spare before someone who keeps their course brushes the body, or closes in if that near already."""
    least_m = np.inf
    for px, py, vx, vy, radius_m, _ in walkers:
        x, y, yaw = path[0, :3]  # first where they are now, since by the next step they may seem to be inside it
        now_m = body_distance(px - x, py - y, math.cos(yaw), math.sin(yaw), hull, 0.0)
        needed_m = min(radius_m + BRUSH_M, max(now_m - CLOSER_M, CLOSER_M))
        for step, (x, y, yaw, _, _) in enumerate(path):
            ahead_s = delay_s + step * STEP_S
            dx, dy = px + vx * ahead_s - x, py + vy * ahead_s - y
            least_m = min(least_m, body_distance(dx, dy, math.cos(yaw), math.sin(yaw), hull, 0.0) - needed_m)
    return least_m
