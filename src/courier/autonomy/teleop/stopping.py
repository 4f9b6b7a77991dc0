"""The check that every command must pass: could the robot obey it for a moment, and still stop in time?"""

import math

import numpy as np

from courier.autonomy.teleop.scene import Robot, Scene
from courier.core.geometry import Array
from courier.core.kernels import kernel
from courier.core.motion.dynamics import roll_out
from courier.core.motion.footprint import clearance

STEP_S, HELD_STEPS = 0.05, 2
GENTLE_MPS = 0.03  # toward a person
DOUBT_M, SWERVE_MPS2 = 0.05, 1.5  # about where a person is, and how hard they may turn off their course


@kernel
def can_stop(v: float, w: float, scene: Scene, robot: Robot) -> bool:
    """Short of people with the measured delay, and short of the scan with any delay, or the gate would step in."""
    if _nears_a_person(_braking_path(scene.start, v, w, robot), scene.delay_s, scene.people, robot):
        return False
    for start in scene.extreme_starts:
        if _nears_a_return(_braking_path(start, v, w, robot), scene.returns, robot):
            return False
    return True


@kernel
def _braking_path(start: Array, v: float, w: float, robot: Robot) -> Array:
    fastest, sharpest = max(abs(start[3]), abs(v)), max(abs(start[4]), abs(w))
    braking_s = max(fastest / robot.ramps.slow_down, sharpest / robot.ramps.turn)
    plan = np.zeros((HELD_STEPS + math.ceil(braking_s / STEP_S) + 1, 2))
    plan[:HELD_STEPS, 0], plan[:HELD_STEPS, 1] = v, w
    return roll_out(start, plan, STEP_S, robot.ramps)


@kernel
def _nears_a_return(path: Array, returns: Array, robot: Robot) -> bool:
    """As for the gate, what is inside the margin already may be slid past or left, but not come nearer to."""
    margin_m = robot.margin_m
    for step, (x, y, yaw, _, _) in enumerate(path):
        clearance_m = clearance(returns, x, y, math.cos(yaw), math.sin(yaw), robot.half_length, robot.half_width)
        if step == 0:
            margin_m = min(margin_m, clearance_m - 0.005)
        if clearance_m < margin_m:
            return True
    return False


@kernel
def _nears_a_person(path: Array, delay_s: float, people: Array, robot: Robot) -> bool:
    """Whether a part of the body could touch someone while it still moves toward them."""
    for step, (x, y, yaw, v, w) in enumerate(path):
        ahead_s, cos, sin = delay_s + step * STEP_S, math.cos(yaw), math.sin(yaw)
        for px, py, vx, vy, radius_m in people:
            dx, dy = px + vx * ahead_s - x, py + vy * ahead_s - y
            ahead, aside = cos * dx + sin * dy, cos * dy - sin * dx
            part_x = min(max(ahead, -robot.half_length), robot.half_length)
            part_y = min(max(aside, -robot.half_width), robot.half_width)
            apart_m = math.hypot(ahead - part_x, aside - part_y)
            closing = (v - w * part_y) * (ahead - part_x) + w * part_x * (aside - part_y)
            if apart_m < radius_m + DOUBT_M + SWERVE_MPS2 * ahead_s**2 / 2 and closing > GENTLE_MPS * apart_m:
                return True
    return False
