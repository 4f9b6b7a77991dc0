"""What a learner is rewarded for, and what it must keep within. Both environments judge by these."""

from courier.evaluation.metrics import PERSONAL_SPACE_M
from courier.kernels import inlined

ARRIVAL_M, ARRIVAL_MPS, ARRIVAL_REWARD = 0.12, 0.5, 3.0
BRUSH_M = 0.03  # this near to a person counts as contact, since a step is long
ROUGHNESS, REVERSING = 0.02, 0.05

# Costs are no part of the reward. A learner gets them in `info["costs"]`, in this order.
COSTS = ("contact", "bump_in_motion", "personal_space", "gate")
CONTACT, BUMP, SPACE, GATE = range(len(COSTS))


@inlined
def reward_for(progress_m: float, arrived: bool, v: float, change_v: float, change_w: float) -> float:
    """Progress is along the way to the goal, so that circling earns nothing. The changes are those of the command."""
    roughness = ROUGHNESS * (change_v**2 + change_w**2 / 2) + REVERSING * max(-v, 0.0)
    return progress_m + ARRIVAL_REWARD * arrived - roughness


@inlined
def intrusion(gap_m: float) -> float:
    """From 0 at the edge of someone's personal space to 1 at touching."""
    return max(0.0, 1 - gap_m / PERSONAL_SPACE_M)
