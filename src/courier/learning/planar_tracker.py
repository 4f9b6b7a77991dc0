"""A sketch of the robot's tracker, which is slow to trust, lags in speed, and loses those who are hidden."""

import math
from typing import Any

import numpy as np

from courier.autonomy.policy.encoder import BEAMS, PERIOD_S, REACH_M
from courier.core.geometry import Array
from courier.core.kernels import inlined

NOISE_M, POSITION_GAIN, VELOCITY_GAINS_HZ = 0.045, 0.55, (3.0, 1.7)  # of a new track, and of a settled one
TRUSTED_S, COAST_S, LEAP_M, BREAKS = 0.35, 1.5, 0.7, 0.01  # the last is the chance, at each step
STANDING_MPS, STANDING_TRUST = 0.3, 0.2  # it takes longer to believe in someone who stands
GLIMPSES = 0.3  # of those behind others, between their legs


@inlined
def is_in_sight(fan: Array, ahead: float, aside: float) -> bool:
    beam = int((math.atan2(aside, ahead) + math.pi) * BEAMS / math.tau) % BEAMS
    return fan[beam] > min(math.sqrt(ahead**2 + aside**2) - 0.3, REACH_M - 0.01) or np.random.random() < GLIMPSES


@inlined
def track(walker: Any, is_seen: bool, noise: Array, at: int) -> bool:
    """One period. Returns whether it lists them as a person."""
    walker.seen_x, walker.seen_y = walker.seen_x + walker.seen_vx * PERIOD_S, walker.seen_y + walker.seen_vy * PERIOD_S
    if not is_seen:
        walker.hidden_s += PERIOD_S
        return walker.seen_s > TRUSTED_S and walker.hidden_s < COAST_S
    off_x, off_y = walker.x + NOISE_M * noise[at] - walker.seen_x, walker.y + NOISE_M * noise[at + 1] - walker.seen_y
    if walker.hidden_s > COAST_S or off_x**2 + off_y**2 > LEAP_M**2 or np.random.random() < BREAKS:
        walker.seen_x, walker.seen_y, walker.seen_vx, walker.seen_vy, walker.seen_s = walker.x, walker.y, 0.0, 0.0, 0.0
    else:
        gain = (VELOCITY_GAINS_HZ[0] if walker.seen_s < 0.3 else VELOCITY_GAINS_HZ[1]) / (1 + 2 * walker.hidden_s)
        walker.seen_x, walker.seen_y = walker.seen_x + POSITION_GAIN * off_x, walker.seen_y + POSITION_GAIN * off_y
        walker.seen_vx, walker.seen_vy = walker.seen_vx + gain * off_x, walker.seen_vy + gain * off_y
    walker.hidden_s = 0.0
    walker.seen_s += PERIOD_S * (1.0 if walker.vx**2 + walker.vy**2 > STANDING_MPS**2 else STANDING_TRUST)
    return walker.seen_s > TRUSTED_S
