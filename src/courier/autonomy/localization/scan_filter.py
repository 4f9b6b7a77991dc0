"""The part of a scan that localization uses: few enough beams, and near enough."""

from functools import cached_property

import numpy as np

from courier.core.geometry import Array, Pose, norms
from courier.core.profile import Mount
from courier.core.rays import Fan
from courier.core.readings import Scan

MAX_RANGE_M = 30.0
MAX_BEAMS = 400
SPOT_M = 0.3


class Sweep:
    """The beams that tell anything, in order. A beam with no return within `reach_m` has an infinite range."""

    def __init__(self, scan: Scan, mount: Mount, base: Pose) -> None:
        fan = Fan(scan, mount, base)
        beams = np.flatnonzero(fan.ranges > scan.range_min)
        beams = beams[:: 1 + len(beams) // MAX_BEAMS]
        self.origin, self.bearings, self.reach_m = fan.origin, fan.bearings[beams], min(MAX_RANGE_M, scan.range_max)
        is_hit = fan.ranges[beams] <= self.reach_m
        self.ranges = np.where(is_hit, fan.ranges[beams], np.inf)
        self.points = fan.ends(beams[is_hit], self.ranges[is_hit])

    @cached_property
    def spots(self) -> Array:
        """One return for each `SPOT_M` of surface, so that a person close by counts for no more than one far off."""
        along = np.cumsum(norms(np.diff(self.points, axis=0, prepend=self.points[:1])))
        return self.points[np.unique(along // SPOT_M, return_index=True)[1]]
