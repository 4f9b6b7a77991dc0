"""Where people will be, and how much room each is due."""

import math

import numpy as np

from courier.core.geometry import Array, norms
from courier.core.kernels import kernel
from courier.core.messages import People

LEAST_DOUBT_M, MOST_DOUBT_M = 0.2, 1.1
WANDER_MPS = 0.1  # on top of the tracker's doubt about the velocity: people change their minds
JOSTLE_M, JOSTLE_SHARE = 1.5, 0.12  # of their speed relative to each neighbour, whom they may have to dodge
STRIDING_MPS = 1.2


def forecast(people: People, times: Array, radius_m: float, space_m: float, berth_m: float) -> Array:
    """For each time and person: x, y, radius, a doubt (m) that grows with time, and their personal space (m).

    People keep their velocity. Everyone is due `space_m`, and someone who strides `berth_m` more.
    """
    ahead_s, speeds = (times - people.stamp)[:, None], norms(people.velocities)
    growth_mps = WANDER_MPS * np.minimum(1.0, speeds) + people.velocity_sigma / 2
    growth_mps += JOSTLE_SHARE * _jostling_mps(people.positions, people.velocities)
    crowd = np.empty((len(times), len(speeds), 5))
    crowd[..., :2] = people.positions + people.velocities * ahead_s[..., None]
    crowd[..., 2] = radius_m
    crowd[..., 3] = np.minimum(LEAST_DOUBT_M + people.position_sigma + growth_mps * ahead_s, MOST_DOUBT_M)
    crowd[..., 4] = space_m + berth_m * np.minimum(1.0, speeds / STRIDING_MPS)
    return crowd


@kernel
def _jostling_mps(positions: Array, velocities: Array) -> Array:
    """Each person's speed relative to their neighbours, added up, with nearer ones counting for more."""
    totals = np.zeros(len(positions))
    for one in range(len(positions)):
        for other in range(len(positions)):
            apart_m = math.hypot(positions[one, 0] - positions[other, 0], positions[one, 1] - positions[other, 1])
            closing = math.hypot(velocities[one, 0] - velocities[other, 0], velocities[one, 1] - velocities[other, 1])
            totals[one] += max(1 - apart_m / JOSTLE_M, 0) * closing
    return totals
