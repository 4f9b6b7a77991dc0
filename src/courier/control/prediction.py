"""Where people will be."""

import numpy as np

from courier.geometry import Array, norms
from courier.messages import People

LEAST_DOUBT_M, MOST_DOUBT_M = 0.2, 1.1
WANDER_MPS = 0.1  # on top of the tracker's doubt about the velocity: people change their minds
JOSTLE_M, JOSTLE_SHARE = 1.5, 0.12  # of their speed relative to each neighbour, whom they may have to dodge


def forecast(people: People, times: Array, radius_m: float, moving: bool = True) -> Array:
    """For each time and person: x, y, radius, and a doubt (m) that grows with time. People keep their velocity."""
    ahead_s = (times - people.stamp)[:, None]
    positions = people.positions + moving * people.velocities * ahead_s[..., None]
    growth_mps = WANDER_MPS * np.minimum(1.0, norms(people.velocities)) + people.velocity_sigma / 2
    nearness = np.maximum(1 - norms(people.positions[:, None] - people.positions) / JOSTLE_M, 0)
    growth_mps += JOSTLE_SHARE * (nearness * norms(people.velocities[:, None] - people.velocities)).sum(axis=1)
    doubt = np.minimum(LEAST_DOUBT_M + people.position_sigma + growth_mps * ahead_s, MOST_DOUBT_M)
    return np.dstack((positions, np.full(doubt.shape, radius_m), doubt))
