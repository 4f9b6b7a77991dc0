"""The ground inside a lidar's least range. Where that reaches past the body, things vanish as they come near."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from courier.core.body import Body
from courier.core.geometry import Array, Pose
from courier.core.profile import Lidar, Profile
from courier.core.rays import Fan
from courier.core.readings import Scan

WATCHED_M = 1.0  # outside the ring: returns that may be in it by the next scan
SPREAD_RAD = math.radians(15)  # a beam that is too close is taken to hit what is remembered within this
SKIN_M = 0.01
MAX_REMEMBERED = 5000


class BlindRing:
    def __init__(self, profile: Profile, lidar: Lidar) -> None:
        self._lidar, self._body, self._margin_m = lidar, profile.body, profile.envelope.margin_m
        self._remembered = np.empty((0, 2))  # in the odom frame

    def reaches_past_the_body(self, scan: Scan) -> bool:
        """By more than half the margin, which is as near as the gate lets anything come."""
        return (
            self._least_m(scan) > _inset_m(self._body, *(scan.mount or self._lidar).position[:2]) + self._margin_m / 2
        )

    def _least_m(self, scan: Scan) -> float:
        return max(self._lidar.range_min_m, scan.range_min)

    def filled(self, scan: Scan, base: Pose) -> Scan:
        """With a return for each thing that went into the ring, until a beam passes through or it comes out."""
        fan = Fan(scan, self._lidar, base)
        ranges, is_too_close = scan.known_ranges.copy(), scan.ranges == -np.inf
        is_return, least_m = np.isfinite(ranges) & ~is_too_close, self._least_m(scan)
        beams, distances_m = fan.beams_to(self._remembered)
        is_kept = (beams >= 0) & (distances_m < least_m) & ~is_return[beams]
        near = np.flatnonzero(is_return & (ranges < least_m + WATCHED_M))
        self._remembered = np.vstack((self._remembered[is_kept][-MAX_REMEMBERED:], fan.ends(near, ranges[near])))

        inside = np.full(len(ranges), np.inf)
        np.minimum.at(inside, beams[is_kept], distances_m[is_kept])
        spread = min(int(SPREAD_RAD / abs(scan.angle_step)), len(ranges))
        beside = sliding_window_view(np.pad(inside, spread, "wrap"), 2 * spread + 1)[is_too_close].min(axis=1)
        edges_m = self._edges_m(Fan(scan, self._lidar))[is_too_close].clip(0, least_m) + SKIN_M
        ranges[is_too_close] = np.where(np.isfinite(beside), beside, edges_m)  # else it may be anywhere in the ring
        return replace(scan, range_min=0.0, ranges=np.where(np.isfinite(inside), inside, ranges))

    def _edges_m(self, fan: Fan) -> Array:
        """Along each beam, from the lidar to the body's outline."""
        return self._body.edge_m(fan.origin, np.column_stack((np.cos(fan.bearings), np.sin(fan.bearings))))


@lru_cache(64)
def _inset_m(body: Body, x_m: float, y_m: float) -> float:
    return max(float(body.inset_m(np.array((x_m, y_m)))), 0.0)
