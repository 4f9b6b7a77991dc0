"""What a learner is rewarded for, and what it must keep within. Both environments judge by these."""

import math

from courier.core.ground_truth import PERSON_RADIUS_M
from courier.core.kernels import inlined

ARRIVAL_M, ARRIVAL_MPS, ARRIVAL_REWARD = 0.12, 0.5, 3.0
BRUSH_M = 0.03  # this near to a person counts as contact, since a step is long
PERSONAL_SPACE_M, FORESIGHT_S = 0.8, 2.0
ROUGHNESS, REVERSING, DAWDLING = 0.12, 0.05, 0.02

# Costs are no part of the reward. A learner gets them in `info["costs"]`, in this order.
COSTS = ("contact", "bump_in_motion", "personal_space", "gate")
CONTACT, BUMP, SPACE, GATE = range(len(COSTS))


@inlined
def reward_for(progress_m: float, arrived: bool, v: float, change_v: float, change_w: float) -> float:
    """Progress is along the way to the goal, so that circling earns nothing. The changes are those of the command."""
    roughness = ROUGHNESS * (change_v**2 + change_w**2 / 2) + REVERSING * max(-v, 0.0)
    return progress_m + ARRIVAL_REWARD * arrived - roughness - DAWDLING


@inlined
def intrusion(x: float, y: float, vx: float, vy: float, half_width_m: float) -> float:
    """Into the personal space of someone at (x, y), who moves at (vx, vy) relative to the robot: 0 at its edge.

    Being about to intrude counts too, the more the sooner, so that the blame falls on the step that could avert it.
    """
    soon_s = min(max(-(x * vx + y * vy) / (vx * vx + vy * vy + 1e-6), 0.0), FORESIGHT_S)
    gap_m = math.sqrt((x + vx * soon_s) ** 2 + (y + vy * soon_s) ** 2) - half_width_m - PERSON_RADIUS_M
    return max(0.0, 1 - gap_m / PERSONAL_SPACE_M) ** 2 * (1 - soon_s / FORESIGHT_S)
