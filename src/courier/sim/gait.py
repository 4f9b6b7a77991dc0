"""What a range sensor sees of a person: two legs that swing, and a trunk.

The widths and the distances between the legs are those in the recordings of Leigh, Pineau, Olmedo and Zhang (2015).
"""

import math
from typing import NamedTuple

import numpy as np

from courier.core.geometry import Array
from courier.core.kernels import kernel

LEG_RADIUS_M = (0.045, 0.09)  # from a bare shin to loose trousers
HIP_SHARE, STANCE_SHARE = 0.53, 0.058  # of the height: how high the hips are, and how far each leg is from the middle
STEP_SHARE, STEP_S = 0.2, 0.3  # a step is this share of the height, and longer by the travel in this time
KNEE_M = 0.07  # the bent knee carries the swinging shin this much further forward
UPRIGHT_GAIN = 0.4  # dark trousers fold and tilt, so the leg that stands shows from further off
SUNK_M = 0.2  # legs go on below the ground, which may slope
STRIDING_MPS, SETTLING_S = 0.5, 0.25  # below this speed steps shorten to nothing, and they follow a change this slowly


class Physique(NamedTuple):
    radius_m: float  # of the trunk, and of the ground that the legs and feet take up
    leg_radius_m: float  # zero for someone whose coat hides their legs
    height_m: float

    @classmethod
    def adult(cls, radius_m: float, rng: np.random.Generator) -> "Physique":
        return cls(radius_m, rng.uniform(*LEG_RADIUS_M), rng.uniform(1.55, 1.9))


# Columns of a walker's row. REACH is from how far off their clothes give a lidar a return, and Z is the ground's.
X, Y, HEADING, PHASE, SPEED, RADIUS, LEG_RADIUS, HEIGHT, REACH, Z, COLUMNS = range(11)


def new_walker(xy: Array, physique: Physique, rng: np.random.Generator) -> Array:
    return np.array((*xy, *rng.uniform(0, math.tau, 2), 0.0, *physique, math.inf, 0.0))


@kernel
def walk(walkers: Array, positions: Array, elapsed_s: float) -> None:
    """Move the walkers. Their legs keep pace with the ground that they cover."""
    for person in range(len(walkers)):
        row = walkers[person]
        east, north = positions[person, 0] - row[X], positions[person, 1] - row[Y]
        travel_m, share = math.hypot(east, north), min(1.0, elapsed_s / SETTLING_S)
        row[X], row[Y] = positions[person, 0], positions[person, 1]
        row[SPEED] += share * (travel_m / elapsed_s - row[SPEED])
        row[PHASE] += math.pi * travel_m / _step_m(row)
        turn = (math.atan2(north, east) - row[HEADING] + math.pi) % math.tau - math.pi
        row[HEADING] += turn * min(1.0, 4 * travel_m)  # within a third of a step


@kernel
def _step_m(row: Array) -> float:
    full_m = STEP_SHARE * row[HEIGHT] + STEP_S * row[SPEED]
    return full_m * min(1.0, 0.3 + row[SPEED] / STRIDING_MPS)


@kernel
def cylinders(walkers: Array, height_m: float) -> Array:
    """The legs and trunks, as in `Movers`. Each leg is where it swings at this height above the ground."""
    discs, count = np.empty((3 * len(walkers), 8)), 0
    for row in walkers:
        cos, sin, swing = math.cos(row[HEADING]), math.sin(row[HEADING]), min(1.0, row[SPEED] / STRIDING_MPS)
        vx, vy, hip_m, feet_z = row[SPEED] * cos, row[SPEED] * sin, HIP_SHARE * row[HEIGHT], row[Z] - SUNK_M
        waist_z = row[Z] + hip_m if row[LEG_RADIUS] > 0 else feet_z
        for side in (-1.0, 1.0):
            if row[LEG_RADIUS] > 0:
                ahead = side * math.sin(row[PHASE]) * _step_m(row) / 2 * max(1 - height_m / hip_m, 0.0)
                ahead = swing * (ahead + KNEE_M * max(0.0, side * math.cos(row[PHASE])))
                aside = side * STANCE_SHARE * row[HEIGHT]
                x, y = row[X] + ahead * cos - aside * sin, row[Y] + ahead * sin + aside * cos
                upright = math.exp(-UPRIGHT_GAIN * side * swing * math.cos(row[PHASE]))
                discs[count] = x, y, row[LEG_RADIUS], vx, vy, row[REACH] * upright, feet_z, waist_z
                count += 1
        discs[count] = row[X], row[Y], row[RADIUS], vx, vy, row[REACH], waist_z, row[Z] + row[HEIGHT]
        count += 1
    return discs[:count]
