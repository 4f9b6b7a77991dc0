"""One lidar's scans, with its masks applied, de-skewed, and with its blind ring filled."""

import math
from dataclasses import replace

import numpy as np

from courier.autonomy.intake.ring import BlindRing
from courier.core.geometry import Array
from courier.core.motion.history import Trail
from courier.core.profile import Lidar, Profile
from courier.core.rays import Fan
from courier.core.readings import Scan

LONGEST_SWEEP_S = 1.0
KNOTS = 5  # poses in a sweep, between which the lidar moves evenly


class Sweeps:
    def __init__(self, profile: Profile, lidar: Lidar) -> None:
        self._lidar, self._ring = lidar, BlindRing(profile, lidar)
        self._least_age_s = math.inf
        self._last_sweep: tuple[float, Array, Array] | None = None  # its stamp, where its beams ended, and their ranges

    def admit(self, scan: Scan, now: float, trail: Trail) -> Scan:
        is_rolling = 0 < abs(scan.beam_s) * len(scan.ranges) < LONGEST_SWEEP_S
        has_ring = self._ring.reaches_past_the_body(scan)
        if not (is_rolling or self._lidar.masked_deg or has_ring) or not scan.is_a_fan:
            return scan
        scan = replace(scan, ranges=np.where(self._lidar.is_masked(scan.angles), np.nan, scan.ranges))
        if trail.latest and is_rolling:
            scan = self._deskewed(scan, now, trail)
        if trail.latest and has_ring:
            scan = self._ring.filled(scan, trail.pose_at(scan.stamp))
        return scan

    def _deskewed(self, scan: Scan, now: float, trail: Trail) -> Scan:
        """As if it had been taken in an instant. What a turn leaves out of this sweep was the end of the last one."""
        times = scan.beam_s * np.arange(len(scan.ranges))
        self._least_age_s = min(self._least_age_s, now - scan.stamp)
        is_too_young = self._least_age_s < times[-1] / 2  # for its stamp to be that of the first beam
        if self._lidar.stamped == "last" or (self._lidar.stamped == "auto" and is_too_young):
            times -= times.max()
        knots = np.linspace(times.min(), times.max(), KNOTS)
        poses = np.array([trail.pose_at(scan.stamp + knot) for knot in knots])
        positions = np.interp(times, knots, poses[:, 0] + 1j * poses[:, 1])
        turns = np.exp(1j * np.interp(times, knots, np.unwrap(poses[:, 2])))
        local, told = beam_ends(scan, Fan(scan, self._lidar), self._lidar.range_max_m)
        ends = (positions + turns * (local @ (1, 1j))).view(float).reshape(-1, 2)

        last, self._last_sweep = self._last_sweep, (scan.stamp, ends, told)
        fan, ranges = Fan(scan, self._lidar, trail.pose_at(scan.stamp)), np.full(len(told), np.nan)
        if last and 0 < scan.stamp - last[0] < 2 * np.ptp(times):
            project(*last[1:], fan, onto=ranges)
        project(ends, told, fan, onto=ranges)
        return with_ranges(replace(scan, beam_s=0.0), ranges)


def beam_ends(scan: Scan, fan: Fan, reach_m: float) -> tuple[Array, Array]:
    """Where each beam ends, at `reach_m` if it has no range, and what it told: a range, ±inf or NaN."""
    told = np.where(scan.ranges == -np.inf, -np.inf, fan.ranges)
    return fan.ends(np.arange(len(told)), np.where(np.isfinite(told), told, reach_m)), told


def project(ends: Array, told: Array, fan: Fan, onto: Array) -> None:
    """Overwrite the ranges of those beams of `fan` on which other beams end. Of several, the nearest counts."""
    beams, distances_m = fan.beams_to(ends)
    inside = beams >= 0
    onto[beams[inside]] = np.nan
    np.fmin.at(onto, beams[inside], np.where(np.isfinite(told), distances_m, told)[inside])


def with_ranges(scan: Scan, ranges: Array) -> Scan:
    """A return that has moved out of the scan's limits stays a return."""
    return replace(scan, ranges=np.where(np.isfinite(ranges), ranges.clip(scan.range_min, scan.range_max), ranges))
