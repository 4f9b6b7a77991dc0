"""Where people will be, how much room each is due, and where someone may be hidden."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from courier.core.geometry import Array, Pose, norms
from courier.core.kernels import kernel
from courier.core.messages import LocalMap, People

LEAST_DOUBT_M, MOST_DOUBT_M = 0.25, 0.9
WANDER_MPS = 0.1  # on top of the tracker's doubt about the velocity: people change their minds
JOSTLE_M, JOSTLE_SHARE = 1.5, 0.25  # of their speed relative to each neighbour, whom they may have to dodge
STRIDING_MPS, STROLLING_MPS, SHUFFLING_MPS, STANDING_SHARE = 1.2, 0.8, 0.3, 0.3
HIDDEN_MPS = 1.3  # toward the robot's way, of someone who may be about to step out
NOTICED_S = 0.35  # from stepping out to being tracked
HIDING_SECTORS = 4  # of the half circle ahead. In each, only the nearest hiding place counts
_PERSON, _BESIDE = np.ones((3, 3), np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))  # in cells


class Company(NamedTuple):
    """Everyone whom the rollouts allow for."""

    forecast: Array
    walkers: Array  # as for the stopping test, but when the rollouts begin
    hidden: Array  # likewise, those who may be behind a corner
    lag_s: float  # from learning that someone has changed course to the wheels' answer

    def about(self, origin: Array) -> "Company":
        """From another origin, and in single precision."""
        forecast, walkers, hidden = (np.array(rows, order="C") for rows in self[:3])
        for rows in (forecast, walkers, hidden):
            rows[..., :2] -= origin
        return Company(*(rows.astype(np.float32) for rows in (forecast, walkers, hidden)), np.float32(self.lag_s))  # type: ignore[call-arg, arg-type]


def forecast(
    people: People, times: Array, radius_m: float, space_m: float, berth_m: float, patience: float = 1.0
) -> Array:
    """For each time and person: x, y, radius, a doubt (m) that grows with time, and the room (m) that they are due.

    People keep their velocity. The room is their personal space, and a berth beyond it, since a walker may turn round.
    Someone who stands is due less, and less still as `patience` runs out, or a few who stand about would shut a way.
    """
    ahead_s, speeds = (times - people.stamp)[:, None], norms(people.velocities)
    stride = np.minimum(1.0, speeds / STRIDING_MPS)
    due = np.minimum(1.0, STANDING_SHARE + speeds / STROLLING_MPS)
    growth_mps = WANDER_MPS * stride + due * people.velocity_sigma / 2
    growth_mps += JOSTLE_SHARE * _jostling_mps(people.positions, people.velocities)
    crowd = np.empty((len(times), len(speeds), 6))
    crowd[..., :2] = people.positions + people.velocities * ahead_s[..., None]
    crowd[..., 2] = radius_m
    crowd[..., 3] = np.minimum(LEAST_DOUBT_M + due * people.position_sigma + growth_mps * ahead_s, MOST_DOUBT_M)
    crowd[..., 3] *= np.maximum(np.minimum(1.0, speeds / SHUFFLING_MPS), math.sqrt(patience))
    crowd[..., 4], crowd[..., 5] = space_m * due, berth_m * stride
    return crowd


def hidden_walkers(local: LocalMap, robot: Pose, radius_m: float) -> Array:
    """Someone at each blind corner ahead: where unseen ground that could hold a person opens onto free ground."""
    is_open = cv2.dilate((local.cells == LocalMap.OCCUPIED).view(np.uint8), _PERSON) == 0
    roomy = cv2.morphologyEx((local.cells == LocalMap.UNSEEN).view(np.uint8), cv2.MORPH_OPEN, _PERSON)
    beside_free = cv2.dilate(((local.cells == LocalMap.FREE) & is_open).view(np.uint8), _BESIDE)
    spots = local.origin.apply((np.argwhere(roomy * beside_free * is_open)[:, ::-1] + 0.5) * local.cell_m)
    spots = spots[norms(spots - robot.xy).argsort()]
    ahead, aside = robot.inverse().apply(spots).T
    _, nearest = np.unique((np.arctan2(aside, ahead) // (math.pi / HIDING_SECTORS))[ahead > 0], return_index=True)
    walker = 0, 0, radius_m + NOTICED_S * HIDDEN_MPS, HIDDEN_MPS
    return np.column_stack((spots[ahead > 0][nearest], np.tile(walker, (len(nearest), 1))))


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
