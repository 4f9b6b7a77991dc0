"""Driving so as to be at rest before anyone can reach the robot, whichever way they turn.

This is passive motion safety (Bouraine, Fraichard and Salhi, 2012). Someone may still walk into the robot, but a bump
at rest only pauses it, where a bump in motion latches the emergency stop. It never creeps on after a long wait:
that delivers no more parcels, and risks such a bump.
"""

import math

import numpy as np

from courier.autonomy.control.rollouts import STEP_S
from courier.core.geometry import Array, Twist
from courier.core.kernels import kernel
from courier.core.messages import People
from courier.core.motion.dynamics import Ramps, ramp
from courier.core.motion.footprint import body_distance
from courier.core.profile import Body

WALKING_MPS, TURNING_S = 1.3, 0.25  # anyone may take up this speed in any direction, with this time constant
COMMITTED_STEPS = 3  # a command holds until a later scan has been seen and acted on
RESTING_STEPS = 2  # the gate must have seen the wheels stand
MARGIN_M = 0.03
SHARES = 10


def cautious(
    command: Twist, start: Array, age_s: float, people: People, radius_m: float, body: Body, ramps: Ramps
) -> Twist:
    """The fastest command on the same arc from which it can stop in time. `people` is `age_s` older than `start`."""
    walkers = np.hstack((people.positions, people.velocities))
    for share in range(SHARES, 0, -1):
        slower = command.scaled(share / SHARES)
        if _rests_in_time(start, *slower, age_s, walkers, radius_m + MARGIN_M, *body.half_size, ramps):
            return slower
    return Twist()


@kernel
def _rests_in_time(
    start: Array,
    want_v: float,
    want_w: float,
    age_s: float,
    walkers: Array,
    radius_m: float,
    half_length: float,
    half_width: float,
    ramps: Ramps,
) -> bool:
    x, y, yaw, v, w = start
    steps = resting = 0
    while resting < RESTING_STEPS:
        steps += 1
        v = ramp(v, want_v * (steps <= COMMITTED_STEPS), ramps.speed_up * STEP_S, ramps.slow_down * STEP_S)
        w = ramp(w, want_w * (steps <= COMMITTED_STEPS), ramps.turn * STEP_S, ramps.turn * STEP_S)
        resting = resting + 1 if v == 0 and w == 0 else 0
        yaw += w * STEP_S
        cos, sin = math.cos(yaw), math.sin(yaw)
        x, y, unseen_s = x + v * cos * STEP_S, y + v * sin * STEP_S, age_s + steps * STEP_S
        onward_s = TURNING_S * (1 - math.exp(-unseen_s / TURNING_S))  # for so long their old velocity carries them
        for at_x, at_y, vx, vy in walkers:
            gap_m = body_distance(at_x + vx * onward_s - x, at_y + vy * onward_s - y, cos, sin, half_length, half_width)
            if gap_m < radius_m + WALKING_MPS * (unseen_s - onward_s):
                return False
    return True
