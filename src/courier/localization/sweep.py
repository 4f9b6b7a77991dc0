"""A scan as rays in the base frame. `lidar.View` does more, but loads numba, which this node does without."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from courier.geometry import Array, Pose, norms
from courier.readings import Scan
from courier.robot import Mount

MAX_RANGE_M = 30.0
MAX_BEAMS = 400
SPOT_M = 0.3


@dataclass(frozen=True)
class Sweep:
    """The beams that tell anything, in order. A beam with no return within `reach_m` has an infinite range."""

    origin: Array
    bearings: Array
    ranges: Array
    reach_m: float

    @classmethod
    def of(cls, scan: Scan, mount: Mount, base: Pose) -> "Sweep":
        """`base` is where the robot stood for the scan, in the frame that the rays are wanted in."""
        sensor, ranges = base.compose(mount.pose), scan.known_ranges
        is_sound = math.isfinite(scan.angle_min) and 0 < abs(scan.angle_step) < math.pi
        beams = np.flatnonzero((ranges > scan.range_min) & is_sound)
        beams = beams[:: 1 + len(beams) // MAX_BEAMS]
        bearings = sensor.yaw + (-1 if mount.upside_down else 1) * (scan.angle_min + scan.angle_step * beams)
        reach_m = min(MAX_RANGE_M, scan.range_max)
        return cls(sensor.xy, bearings, np.where(ranges[beams] <= reach_m, ranges[beams], np.inf), reach_m)

    @cached_property
    def points(self) -> Array:
        hit = np.isfinite(self.ranges)
        return self.origin + (self.ranges[hit] * np.exp(1j * self.bearings[hit])).view(float).reshape(-1, 2)

    @cached_property
    def spots(self) -> Array:
        """One return for each `SPOT_M` of surface, so that a person close by counts for no more than one far off."""
        along = np.cumsum(norms(np.diff(self.points, axis=0, prepend=self.points[:1])))
        return self.points[np.unique(along // SPOT_M, return_index=True)[1]]
