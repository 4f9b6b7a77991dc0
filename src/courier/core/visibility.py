"""What a scan shows of obstacles and free space, by compiled loops."""

import math
from functools import cached_property

import numpy as np

from courier.core.geometry import Array
from courier.core.kernels import kernel
from courier.core.rays import Fan

PERSONS_RETURNS_M = 0.15  # a return this far beyond the radius of a person is still theirs
LONE_M, SAME_SPOT_M = 0.12, 0.15  # a return is lone if its neighbours are this much further off than the beams' spacing
VEIL_M, VEIL_SLOPE = 0.04, 6.0  # more than the noise, and steeper than a surface at 80° to the beam


class View(Fan):
    @cached_property
    def points(self) -> Array:
        """The returns, in the order of the beams."""
        ranges = _denoised(self.ranges, abs(self.bearing_step))
        return _returns(ranges, self.first_bearing, self.bearing_step, self.origin)

    @cached_property
    def oddities(self) -> tuple[Array, Array]:
        """Which of the points stand alone, and which hang like a veil between an edge and what is behind it."""
        return _oddities(self.points - self.origin, abs(self.bearing_step))

    @cached_property
    def widest_gap_rad(self) -> float:
        """The largest angle between neighbouring beams that tell anything, all the way round."""
        return _widest_gap_rad(self.ranges, abs(self.bearing_step), math.tau)

    @cached_property
    def widest_dark_rad(self) -> float:
        """The same within its own field of view, whose two ends count as neighbours."""
        return _widest_gap_rad(self.ranges, step := abs(self.bearing_step), step * len(self.ranges))

    def free_beyond(self, points: Array, spread_rad: float = 0.0) -> Array:
        """How far past each point (m) the beams on both sides of it saw free space; NaN where they tell nothing.

        A beam that tells nothing is replaced by its next neighbour within `spread_rad`.
        """
        spare_beams = int(spread_rad / abs(self.bearing_step))
        fan = self.first_bearing, self.bearing_step
        return _free_beyond(
            np.ascontiguousarray(points, float), self.origin, self.ranges, self.range_max, *fan, spare_beams
        )


@kernel
def _widest_gap_rad(ranges: Array, step: float, whole: float) -> float:
    first, last, widest = -1, -1, 0
    for beam in range(len(ranges)):
        if not np.isnan(ranges[beam]):
            first, widest = (beam, 0) if first < 0 else (first, max(widest, beam - last))
            last = beam
    return max(widest * step, whole - (last - first) * step)


@kernel
def _returns(ranges: Array, first: float, step: float, origin: Array) -> Array:
    beams = np.flatnonzero(np.isfinite(ranges))
    points = np.empty((len(beams), 2))
    for i, beam in enumerate(beams):
        points[i, 0] = origin[0] + ranges[beam] * math.cos(first + step * beam)
        points[i, 1] = origin[1] + ranges[beam] * math.sin(first + step * beam)
    return points


@kernel
def _denoised(ranges: Array, step: float) -> Array:
    """Average each return with those that fell on the same few centimetres of surface.

    Close up many beams do, and there the noise would otherwise eat the margin in a doorway. A thin pole is kept,
    since its neighbours read quite another range.
    """
    smooth = ranges.copy()
    for beam in range(len(ranges)):
        if np.isfinite(ranges[beam]):
            reach = int(min(5.0, 0.04 / (ranges[beam] * step + 1e-9)))
            total, count = 0.0, 0
            for other in range(max(0, beam - reach), min(len(ranges), beam + reach + 1)):
                if abs(ranges[other] - ranges[beam]) < 0.15:
                    total, count = total + ranges[other], count + 1
            smooth[beam] = total / count
    return smooth


@kernel
def _free_beyond(
    points: Array, origin: Array, ranges: Array, range_max: float, first: float, step: float, spare_beams: int
) -> Array:
    beams = len(ranges)
    per_turn = round(math.tau / abs(step))
    beyond = np.full(len(points), np.nan)
    for i in range(len(points)):
        x, y = points[i, 0] - origin[0], points[i, 1] - origin[1]
        before = int(((math.atan2(y, x) - first) * np.sign(step)) % math.tau / abs(step))
        free, sides = range_max, 0
        for start, direction in ((before, -1), (before + 1, 1)):
            for skipped in range(spare_beams + 1):
                beam = (start + direction * skipped) % per_turn
                if beam < beams and not np.isnan(ranges[beam]):
                    free, sides = min(free, ranges[beam]), sides + 1
                    break
        if sides == 2:
            beyond[i] = free - math.sqrt(x * x + y * y)
    return beyond


@kernel
def _oddities(rays: Array, beam_rad: float) -> tuple[Array, Array]:
    ranges, count = np.hypot(rays[:, 0], rays[:, 1]), len(rays)
    is_lone, is_veil = np.empty(count, np.bool_), np.empty(count, np.bool_)
    for i in range(count):
        before, after, spacing_m = rays[i - 1], rays[(i + 1) % count], beam_rad * ranges[i]
        x, y = rays[i, 0], rays[i, 1]
        gaps_m = math.hypot(before[0] - x, before[1] - y), math.hypot(after[0] - x, after[1] - y)
        up, on = ranges[i] - ranges[i - 1], ranges[(i + 1) % count] - ranges[i]
        is_lone[i] = min(gaps_m) > LONE_M + spacing_m
        is_between = abs(before[0] * after[1] - before[1] * after[0]) < 2.5 * beam_rad * ranges[i - 1] * (
            ranges[i] + on
        )
        is_steep = min(abs(up), abs(on)) > VEIL_M and abs(up + on) > 2 * (VEIL_M + VEIL_SLOPE * spacing_m)
        is_veil[i] = is_between and up * on > 0 and is_steep
    return is_lone, is_veil
