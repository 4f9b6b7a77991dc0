"""Two last checks on a command, for when someone is too close for planning to help."""

import numpy as np

from courier.control.rollouts import STEP_S
from courier.geometry import Array, Pose, Twist, norms
from courier.motion.dynamics import Ramps, roll_out
from courier.motion.footprint import swept_distances
from courier.robot import Body

CORNERED_S = 0.9
ALONGSIDE_M, ALONGSIDE_S = 0.3, 0.3


def is_cornered(start: Array, plan: Array, crowd: Array, body: Body, ramps: Ramps) -> bool:
    """Whether even the best plan is about to be walked into. Then the gentlest thing is to be standing still."""
    steps = round(CORNERED_S / STEP_S)
    states = roll_out(start, plan[:steps].astype(float), STEP_S, ramps)[1:]
    return crowd.size > 0 and any(
        (swept_distances(state[None], people[:, :2].copy(), *body.half_size) < people[:, 2]).any()
        for state, people in zip(states[1::2], crowd[1:steps:2], strict=True)
    )


def without_tail_swing(command: Twist, start: Array, crowd: Array, body: Body) -> Twist:
    """The command, less its turn if that would swing the trailing end into someone who is right beside it."""
    soon = crowd[round(ALONGSIDE_S / STEP_S) - 1]
    people = Pose(*start[:3]).compose(Pose(command.v * ALONGSIDE_S)).inverse().apply(soon[:, :2])
    nearest = people.clip(np.negative(body.half_size), body.half_size)
    outward = people - nearest
    swing = command.w * (nearest[:, 0] * outward[:, 1] - nearest[:, 1] * outward[:, 0])
    endangered = (norms(outward) < soon[:, 2] + ALONGSIDE_M) & (swing > 0) & (nearest[:, 0] * command.v < 0)
    return Twist(command.v, 0.0) if endangered.any() else command
