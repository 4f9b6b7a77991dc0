"""A planar lidar that leans against the ground sees the ground, and it looks like a wall."""

from dataclasses import replace

import numpy as np

from courier.core.geometry import Array
from courier.core.profile import Mount
from courier.core.rays import Fan
from courier.core.readings import Scan

GROUNDED_SHARE = 0.5  # of the lidar's height, since the lean changes during a sweep


def off_the_ground(scan: Scan, lidar: Mount, rise: Array) -> Scan:
    """Without the returns of beams that have sunk to ground with this gradient against the body's."""
    fan = Fan(scan, lidar)
    dips = rise[0] * np.cos(fan.bearings) + rise[1] * np.sin(fan.bearings)
    is_ground = np.isfinite(fan.ranges) & (dips * fan.ranges > GROUNDED_SHARE * lidar.z_m)
    return replace(scan, ranges=np.where(is_ground, np.nan, scan.ranges)) if is_ground.any() else scan
