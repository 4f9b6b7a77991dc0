"""The ways in which drivers say "no return", turned into +inf."""

import math
from dataclasses import replace

import numpy as np

from courier.core.profile import Lidar
from courier.core.readings import Scan

STAND_IN_BEAMS, STAND_IN_M = 12, 3.0  # real returns do not share the greatest range to the last digit
MAX_BEAMS = 20_000


def with_open_space(scan: Scan, lidar: Lidar) -> Scan:
    """The scan as this lidar means it. One with no return at all is left alone: the lidar may be covered."""
    ranges, known = scan.ranges, scan.known_ranges
    is_open = (ranges == scan.range_max) | (lidar.far_is_no_return & (ranges > scan.range_max))
    reach_m, returns = scan.range_max, known[np.isfinite(known)]
    if len(returns) and (furthest_m := returns.max()) >= STAND_IN_M and (returns == furthest_m).sum() >= STAND_IN_BEAMS:
        is_open, reach_m = is_open | (known == furthest_m), float(furthest_m)
    if len(returns) and (lidar.zero_is_no_return or lidar.nan_is_no_return):
        is_open |= (lidar.zero_is_no_return & (ranges == 0)) | (lidar.nan_is_no_return & np.isnan(ranges))
        reach_m = min(reach_m, lidar.range_max_m)
    scan = replace(scan, ranges=np.where(is_open, np.inf, ranges), range_max=reach_m)
    return _untrimmed(scan) if len(returns) and lidar.nan_is_no_return and lidar.field_of_view_deg == 360 else scan


def _untrimmed(scan: Scan) -> Scan:
    """The LDS-02's driver leaves out the open beams at both ends of its turn, which begins at zero."""
    if not scan.is_a_fan or not 0 < (count := round(math.tau / scan.angle_step)) < MAX_BEAMS:
        return scan
    missing = max(count - len(scan.ranges), 0)
    before = min(max(int(scan.angle_min / scan.angle_step), 0), missing)
    ranges = np.pad(scan.ranges, (before, missing - before), constant_values=np.inf)
    beam_s = scan.beam_s * len(scan.ranges) / len(ranges)  # it shares a whole turn's time among the beams that it kept
    return replace(scan, angle_min=scan.angle_min - before * scan.angle_step, ranges=ranges, beam_s=beam_s)
