"""How warily to drive, given the company.

Among a few people the danger is someone who turns round, so the robot slows and keeps its distance. In a crowd that
finds no gap, and a robot that lingers is walked into. There it keeps up and passes closer, as people do.
"""

import math
from typing import NamedTuple

import numpy as np

from courier.core.geometry import Array
from courier.core.settings import ControlSettings

COMPANY_M, COMPANY_S = 4.0, 2.0  # it slows with anyone this near, and for this long after: others may be out of sight
CROWD_M, FEW, MANY = 6.0, 6, 10  # people within that distance
NOTICING_S, FORGETTING_S = 0.4, 6.0  # a gap in a crowd is not the end of it
HEADWAY_S = 0.4


class Manners(NamedTuple):
    wariness: float  # from 0 in a crowd to 1
    speed_mps: float
    berth_m: float  # added to the personal space of someone who strides
    headway_s: float


class Company:
    def __init__(self, settings: ControlSettings, top_speed_mps: float) -> None:
        self._settings, self._top_mps = settings, top_speed_mps
        self._count, self._counted_at, self._met_at = 0.0, -math.inf, -math.inf

    def manners(self, distances_m: Array, now: float) -> Manners:
        """`distances_m` is from the robot to everyone it tracks."""
        count = np.count_nonzero(distances_m < CROWD_M)
        memory_s = NOTICING_S if count > self._count else FORGETTING_S
        self._count += (count - self._count) * min(1.0, (now - self._counted_at) / memory_s)
        self._counted_at = now
        if (distances_m < COMPANY_M).any():
            self._met_at = now
        wariness = min(1.0, max(0.0, (MANY - self._count) / (MANY - FEW)))
        in_company = now - self._met_at < COMPANY_S
        slowing_mps = max(0.0, self._top_mps - self._settings.speed_among_people_mps) * in_company
        return Manners(
            wariness, self._top_mps - wariness * slowing_mps, wariness * self._settings.berth_m, wariness * HEADWAY_S
        )
