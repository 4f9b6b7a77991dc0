"""The scans that the map is made of."""

import math
from dataclasses import dataclass, replace

import numpy as np

from courier.core.geometry import Array, Pose, norms
from courier.core.profile import Mount
from courier.core.readings import Scan
from courier.core.scan_matching.cloud import Cloud
from courier.core.visibility import View

MAX_RANGE_M = 30.0
OPEN_SHARE = 0.4  # of the lidar's range: a beam with no return may just have been too weak to come back from further
OPENING_M = 0.5  # a narrower gap between two returns is taken for a dark or shiny patch


@dataclass
class Keyframe:
    """A scan in the base frame. `pose` is in the tracker's frame, which drifts but never jumps."""

    stamp: float
    pose: Pose
    covariance: Array  # of the step from the keyframe before, in this one's frame
    returns: Cloud  # all of them, in the order of the beams
    steady: Cloud  # thinned, and without what has been seen to move
    outline: Array  # a polygon of the space that was seen to be free
    open_ends: Array  # the far ends of the beams that met nothing


def returns_of(view: View) -> Cloud:
    return Cloud.of_returns(view.points[norms(view.points - view.origin) <= MAX_RANGE_M], view.origin)


def without_dropouts(scan: Scan) -> Scan:
    """The scan with no information, in place of "no return", in each gap that is too narrow to be an opening."""
    ranges = scan.known_ranges
    found, lost = np.flatnonzero(np.isfinite(ranges)), np.flatnonzero(ranges == np.inf)
    if not (len(found) and 0 < abs(scan.angle_step) < math.pi):
        return scan
    after = np.searchsorted(found, lost) % len(found)
    first, last = found[after - 1], found[after]
    gap_rad = ((last - first - 1) * abs(scan.angle_step)) % math.tau
    narrow = gap_rad * np.minimum(ranges[first], ranges[last]) < OPENING_M
    kept = scan.ranges.copy()
    kept[lost[narrow]] = np.nan
    return replace(scan, ranges=kept)


def witness(scan: Scan, mount: Mount) -> View:
    """The scan for asking what it saw through, in which a beam with no return ends where it stops being believed."""
    return View(replace(scan, ranges=np.where(scan.ranges == np.inf, OPEN_SHARE * scan.range_max, scan.ranges)), mount)


def free_space(scan: Scan, mount: Mount) -> tuple[Array, Array]:
    """A keyframe's `outline` and `open_ends`. The outline keeps to the nearest of each few beams."""
    if not (len(scan.ranges) and scan.range_max > 0):
        return np.array([mount.pose.xy]), np.empty((0, 2))
    far_m, beams = min(scan.range_max, MAX_RANGE_M), len(scan.ranges)
    padded = np.pad(scan.known_ranges, 2, mode="edge")
    nearest = np.fmin.reduce([padded[shift : shift + beams] for shift in range(5)])

    def ends(ranges: Array) -> Array:
        return View(replace(scan, range_min=0.0, range_max=math.inf, ranges=ranges), mount).points

    clear = np.nan_to_num(np.minimum(nearest, np.where(nearest == np.inf, OPEN_SHARE * far_m, far_m)), nan=1e-3)
    return np.vstack((mount.pose.xy, ends(clear))), ends(np.where(nearest > far_m, far_m, np.nan))
