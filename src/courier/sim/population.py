"""Who walks about: their bodies, their speeds, their company, and how soon they notice a robot."""

from typing import NamedTuple

import numpy as np

from courier.core.geometry import Array
from courier.sim.gait import Physique
from courier.sim.randomization import Conditions

RADIUS_M = (0.15, 0.30)
WALKING_MPS, RUNNING_MPS = (0.5, 1.3, 1.8), (2.2, 3.2)  # the least, the commonest and the most; the least and the most
CHILD = Physique(radius_m=0.13, leg_radius_m=0.035, height_m=1.0)
NOTICE_M = (0.5, 1.5)  # the gap at which someone inattentive looks up
JOINS = 0.2  # the chance of walking with the person before, in a group of at most three


class Population(NamedTuple):
    physiques: list[Physique]
    radii_m: Array
    speeds_mps: Array
    notice_m: Array
    leaders: Array  # whom each walks with: themselves, if nobody


def draw_population(count: int, conditions: Conditions, rng: np.random.Generator) -> Population:
    def some(share: float, of: Array) -> Array:
        return rng.permutation(of)[: round(share * len(of))]

    everyone = np.arange(count)
    physiques = [Physique.adult(radius_m, rng) for radius_m in rng.uniform(*RADIUS_M, count)]
    for child in some(conditions.child_share, everyone):
        physiques[child] = CHILD
    speeds_mps, notice_m = rng.triangular(*WALKING_MPS, count), np.full(count, np.inf)
    runners, inattentive = some(conditions.runner_share, everyone), some(conditions.ignoring_share, everyone)
    speeds_mps[runners] = rng.uniform(*RUNNING_MPS, len(runners))
    notice_m[inattentive] = rng.uniform(*NOTICE_M, len(inattentive))
    notice_m[some(conditions.oblivious_share, inattentive)] = -np.inf
    leaders = everyone.copy()
    for person in everyone[1:][rng.random(max(count - 1, 0)) < JOINS]:
        if person - leaders[person - 1] < 3:
            leaders[person] = leaders[person - 1]
    return Population(
        physiques, np.array([each.radius_m for each in physiques]), speeds_mps[leaders], notice_m, leaders
    )
