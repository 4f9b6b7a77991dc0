"""Where people will be."""

import math

import numpy as np

from courier.geometry import Array
from courier.kernels import kernel
from courier.messages import People

LEAST_DOUBT_M, MOST_DOUBT_M = 0.2, 1.1
WANDER_MPS = 0.1  # on top of the tracker's doubt about the velocity: people change their minds
JOSTLE_M, JOSTLE_SHARE = 1.5, 0.12  # of their speed relative to each neighbour, whom they may have to dodge
STANDING_SPACE_M, STRIDING_MPS = 0.4, 1.2
TUNE = np.array((LEAST_DOUBT_M, MOST_DOUBT_M, WANDER_MPS, JOSTLE_SHARE, STANDING_SPACE_M, STRIDING_MPS, 0.0, 0.5))


def forecast(people: People, times: Array, radius_m: float, space_m: float, moving: bool = True) -> Array:
    """For each time and person: x, y, radius, a doubt (m) that grows with time, and the personal space (m) due."""
    tracks = people.positions, people.velocities, people.position_sigma, people.velocity_sigma
    return _forecast(*tracks, times - people.stamp, radius_m, space_m, moving, TUNE)


@kernel
def _forecast(positions, velocities, position_sigma, velocity_sigma, ahead_s, radius_m, space_m, moving, tune):
    least, most, wander, jostle, standing, striding, slow, share = tune
    crowd = np.empty((len(ahead_s), len(positions), 5))
    for person in range(len(positions)):
        (x, y), (vx, vy) = positions[person], velocities[person]
        speed = math.hypot(vx, vy)
        growth = wander * min(1.0, speed) + velocity_sigma[person] * share
        for other in range(len(positions)):
            nearness = max(1 - math.hypot(positions[other, 0] - x, positions[other, 1] - y) / JOSTLE_M, 0)
            growth += jostle * nearness * math.hypot(velocities[other, 0] - vx, velocities[other, 1] - vy)
        space = standing + (space_m - standing) * min(1.0, max(0.0, (speed - slow) / (striding - slow)))
        for step, t in enumerate(ahead_s):
            doubt = min(least + position_sigma[person] + growth * t, most)
            crowd[step, person] = x + moving * vx * t, y + moving * vy * t, radius_m, doubt, space
    return crowd
