"""Two last checks on a command, for when someone is too close for planning to help."""

import math

import numpy as np

from courier.autonomy.control.prediction import LEAST_DOUBT_M
from courier.autonomy.control.rollouts import STEP_S
from courier.core.geometry import Array, Twist
from courier.core.kernels import kernel
from courier.core.motion.dynamics import Ramps, roll_out
from courier.core.motion.footprint import body_distance
from courier.core.profile import Body

CORNERED_S = 0.9
WARY_SHARE = 0.6  # of the doubt about a person, which a wary robot counts as part of them
BRUSH_M = 0.15  # in a crowd it drives on through a predicted overlap this small: standing still would make it certain
ALONGSIDE_M, ALONGSIDE_S = 0.3, 0.3


def is_cornered(start: Array, plan: Array, crowd: Array, body: Body, ramps: Ramps, wariness: float) -> bool:
    """Whether even the best plan is about to be walked into. Then the gentlest thing is to be standing still."""
    states = roll_out(start, plan[: round(CORNERED_S / STEP_S)].astype(float), STEP_S, ramps)[1:]
    return _least_gap_m(states, crowd, *body.half_size, wariness * WARY_SHARE) < (wariness - 1) * BRUSH_M


def without_tail_swing(command: Twist, start: Array, crowd: Array, body: Body) -> Twist:
    """The command, less its turn if that would swing the trailing end into someone who is right beside it."""
    soon = crowd[round(ALONGSIDE_S / STEP_S) - 1]
    return Twist(command.v, 0.0) if _swings_into(soon, start, *command, *body.half_size) else command


@kernel
def _least_gap_m(states: Array, crowd: Array, half_length: float, half_width: float, doubt_share: float) -> float:
    least = np.inf
    for step, (x, y, yaw, _, _) in enumerate(states[: len(crowd)]):
        cos, sin = math.cos(yaw), math.sin(yaw)
        for at_x, at_y, radius, doubt, _ in crowd[step]:
            gap = body_distance(at_x - x, at_y - y, cos, sin, half_length, half_width) - radius
            least = min(least, gap - doubt_share * (doubt - LEAST_DOUBT_M))
    return least


@kernel
def _swings_into(people: Array, start: Array, v: float, w: float, half_length: float, half_width: float) -> bool:
    cos, sin = math.cos(start[2]), math.sin(start[2])
    for at_x, at_y, radius, _, _ in people:
        dx, dy = at_x - start[0], at_y - start[1]
        ahead, aside = cos * dx + sin * dy - v * ALONGSIDE_S, cos * dy - sin * dx
        edge_x, edge_y = min(max(ahead, -half_length), half_length), min(max(aside, -half_width), half_width)
        is_alongside = math.hypot(ahead - edge_x, aside - edge_y) < radius + ALONGSIDE_M
        if is_alongside and edge_x * v < 0 and w * (edge_x * aside - edge_y * ahead) > 0:
            return True
    return False
