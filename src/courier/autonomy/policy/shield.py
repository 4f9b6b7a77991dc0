"""The MPC's stopping test, put to the network's commands. It trains behind this too, and so learns to pass it."""

import math
from typing import Any

import numpy as np

from courier.autonomy.policy.encoder import PERSON_RADIUS_M
from courier.autonomy.stopping import DOUBT_M, MOST_DRIFT_MPS, can_stop
from courier.core.geometry import Array
from courier.core.kernels import kernel
from courier.core.motion.dynamics import Ramps

NEAR_S = 1.5  # someone whom it could not meet within this is left out


@kernel
def is_safe(v: float, w: float, motion: Array, people: Array, robot: Any, braking_mps2: float, delay_s: float) -> bool:
    """`motion` and `people` are as the encoder takes them. `delay_s` is the longest that the base may take."""
    walkers, count, delay_s = np.empty((len(people), 6)), 0, delay_s / 2
    speed, turn = (motion[0, 0] + motion[1, 0]) / 2, (motion[0, 1] + motion[1, 1]) / 2
    for row in range(len(people)):
        x, y, vx, vy = people[row, 0], people[row, 1], people[row, 2], people[row, 3]
        if math.sqrt(x * x + y * y) < 1.0 + NEAR_S * math.sqrt((vx - speed) ** 2 + vy * vy):
            walkers[count, 0], walkers[count, 1], walkers[count, 2], walkers[count, 3] = x, y, vx, vy
            walkers[count, 4], walkers[count, 5], count = PERSON_RADIUS_M + DOUBT_M, MOST_DRIFT_MPS, count + 1
    if not count:
        return True
    start = np.array((speed * delay_s, 0.0, turn * delay_s, speed, turn))
    hull = np.array(((0.0, 0.0, robot.half_length, robot.half_width),))
    return can_stop(start, v, w, Ramps(robot.speed_up, braking_mps2, robot.turn), delay_s, walkers[:count], hull)
