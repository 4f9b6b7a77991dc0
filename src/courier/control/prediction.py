"""Where people will be."""

import numpy as np

from courier.geometry import Array, norms
from courier.messages import People

LEAST_DOUBT_M, MOST_DOUBT_M = 0.2, 0.7
WANDER_MPS = 0.1  # on top of the tracker's doubt about the velocity: people change their minds


def forecast(people: People, times: Array, radius_m: float, moving: bool = True) -> Array:
    """For each time and person: x, y, radius, and a doubt (m) that grows with time. People keep their velocity."""
    ahead_s = (times - people.stamp)[:, None]
    positions = people.positions + moving * people.velocities * ahead_s[..., None]
    growth_mps = WANDER_MPS * np.minimum(1.0, norms(people.velocities)) + people.velocity_sigma / 2
    doubt = np.minimum(LEAST_DOUBT_M + people.position_sigma + growth_mps * ahead_s, MOST_DOUBT_M)
    return np.dstack((positions, np.full(doubt.shape, radius_m), doubt))
