"""Following the ground outward from a sensor, sector by sector, until something ends it.

A return continues the ground if it is within a step of where the ground was heading, or if a ramp that the robot can
take would lead to it. Otherwise it is a step, a drop or an overhang.
"""

import math
from typing import NamedTuple

import numpy as np

from courier.autonomy.ground.incline import Lean
from courier.core.geometry import Array
from courier.core.kernels import inlined, kernel
from courier.core.messages import Footing
from courier.core.profile import Depth, Lidar, Profile

SECTOR_RAD, BIN_M, BINS = math.radians(2), 0.05, 120
SECTORS = round(math.tau / SECTOR_RAD)
MARKING_M, BEHIND_M = 3.3, 1.0  # it marks what is this near, and goes on so far past the first thing in a sector
NOISE_M, NOISE_SHARE = 0.002, 0.002  # of a height: the second is for each metre of range
MIRROR_PER_M = 0.005  # likewise, for each metre of range again: a glossy floor shows things under it
RANGING_M = 0.02  # of a lidar, once neighbouring beams are averaged
SPARE_SLOPE = 0.02
TRUSTED_VIEW = 0.88  # of a camera's. At the borders a stereo matcher makes things up
WINDOW_M, BASELINE_M = 1.0, 0.5  # how far back the ground is compared, and the least run over which its slope is taken
FAMILIAR_M = 0.25  # beyond the nearest ground in sight
UNDER_M = 0.35  # from a sensor back to the wheels
DENSE_M = 0.25  # ground between returns that are further apart is only presumed
VOID_M, VOID_VIEW = 0.5, 0.8  # ground that is missing so far is a drop, in this share of the view. Its edges are ragged
STEEP_LOOK = 1.6  # times the steepest slope. A flatter ray may miss a ramp that leads down
SAME_M, ATTACHED_M = 0.1, 0.35  # from something that the scans show
KERB_SECTORS, KERB_RUN_M, KERB_REACH_M = 2, 0.15, 4.5  # how far apart it compares, for how long, and how far out
HEADROOM_M = 0.03
X, Y, HEIGHT, FOOTING, IS_ATTACHED = range(5)  # columns of a mark
_STEP, _DROP, _OVERHANG = float(Footing.STEP), float(Footing.DROP), float(Footing.OVERHANG)


class Outlook(NamedTuple):
    """A sensor on a robot."""

    x: float
    y: float
    z: float
    yaw: float
    half_view: float
    near_m: float  # where its lowest rays meet level ground
    step_m: float
    steepest: float  # as rise over run
    top_m: float  # of the robot
    scanned_m: float  # what reaches this height shows in the scans
    ranging_m: float  # the most that noise adds along a ray, on top of a depth camera's
    is_planar: bool  # and must then also reach down to it

    @classmethod
    def of(cls, profile: Profile, sensor: Depth | Lidar) -> "Outlook":
        terrain, lidar, height_m = profile.terrain, profile.lidar, profile.body.height_m
        if isinstance(sensor, Depth):
            down_deg, trusted, ranging_m = sensor.pitch_deg + sensor.vertical_view_deg / 2, TRUSTED_VIEW, 0.0
        else:
            down_deg, trusted, ranging_m = max(-sensor.elevations_deg[0], 1.0), 1.0, RANGING_M
        return cls(
            *sensor.position,
            yaw=sensor.pose.yaw,
            half_view=trusted * math.radians(sensor.field_of_view_deg) / 2,
            near_m=sensor.z_m / math.tan(math.radians(down_deg)),
            step_m=terrain.step_m,
            steepest=math.tan(math.radians(terrain.slope_deg)) + SPARE_SLOPE,
            top_m=max(height_m, lidar.z_m),
            scanned_m=0.9 * height_m if lidar.is_3d else lidar.z_m,
            ranging_m=ranging_m,
            is_planar=not lidar.is_3d,
        )


class Trace(NamedTuple):
    """The arrays are by sector and bin about the sensor. Heights are above the robot, along gravity."""

    heights_m: Array  # of the ground that can be driven on, or NaN
    is_dense: Array  # whether returns lie close round it
    marks: Array  # in the base frame
    meets_m: Array  # by sector: where the ground rises into a planar lidar's beams


@inlined
def polar(x: float, y: float, outlook: Outlook) -> tuple[int, float]:
    """The sector and range of a point in the base frame. The sensor looks between the two middle sectors."""
    dx, dy = x - outlook.x, y - outlook.y
    return int((math.atan2(dy, dx) - outlook.yaw + 3 * math.pi) / SECTOR_RAD) % SECTORS, math.sqrt(dx * dx + dy * dy)


@kernel
def trace(points: Array, lean: Lean, outlook: Outlook, is_blind: bool = True) -> Trace:
    """`points` are in the base frame. Unless it `is_blind` to the ground just ahead, a slope may begin under it."""
    (returns, starts), gradient = _sorted(points, lean.body, outlook), lean.ground
    scanned = _scanned(returns, starts, outlook)
    heights_m, is_dense = np.full((SECTORS, BINS), np.nan, np.float32), np.zeros((SECTORS, BINS), np.bool_)
    marks, meets_m = np.empty((len(returns) + 2 * SECTORS * BINS, 5)), np.full(SECTORS, np.inf)
    count, ground, back_m = 0, np.empty((BINS + 2, 2)), 0.0 if is_blind else UNDER_M
    for sector in range(SECTORS):
        aside = (sector + 0.5) * SECTOR_RAD - math.pi
        if abs(aside) > outlook.half_view:
            continue
        cos, sin, first = math.cos(aside + outlook.yaw), math.sin(aside + outlook.yaw), count
        tilt, under_m = gradient[0] * cos + gradient[1] * sin, gradient[0] * outlook.x + gradient[1] * outlook.y
        for row, range_m in enumerate((-back_m - BASELINE_M, -back_m)):
            ground[row, 0], ground[row, 1] = range_m, under_m + range_m * tilt
        bins = starts[sector * BINS : (sector + 1) * BINS + 1]
        known, slope, ended_m, is_drop, count = _follow(returns, bins, ground, tilt, outlook, marks, count)
        last_m, last_z = ground[known - 1, 0], ground[known - 1, 1]
        _fill(ground[1:known], outlook.near_m, heights_m[sector], is_dense[sector])
        first_x, first_y = outlook.x + ground[2, 0] * cos, outlook.y + ground[2, 0] * sin
        if known > 2 and ground[2, 1] - lean.body[0] * first_x - lean.body[1] * first_y > outlook.step_m:
            is_dense[sector] = False  # it may be the top of something whose foot is too near to be seen

        edge_m = max(last_m, outlook.near_m + 2 * BIN_M) if known == 2 and not is_drop else last_m
        looks_down = under_m + outlook.z - last_z > STEEP_LOOK * outlook.steepest * (edge_m + VOID_M)
        is_central = abs(aside) < VOID_VIEW * outlook.half_view or outlook.half_view > 3
        is_void = math.isinf(ended_m) and looks_down and is_central and outlook.is_planar
        if (is_drop or is_void) and edge_m < MARKING_M:
            for range_m in np.arange(max(edge_m, 2 * BIN_M), min(ended_m, edge_m + VOID_M), 2 * BIN_M):
                marks[count] = outlook.x + range_m * cos, outlook.y + range_m * sin, 0.0, _DROP, 0.0
                count += 1
        count = _kept(marks, first, count, scanned, outlook, 0.0 if is_blind else outlook.near_m + FAMILIAR_M)
        if (
            outlook.is_planar
            and not scanned[sector, : int(min(ended_m + ATTACHED_M, BINS * BIN_M) / BIN_M) * (ended_m < np.inf)].any()
        ):
            lidar_z = lean.body[0] * outlook.x + lean.body[1] * outlook.y + outlook.scanned_m
            meets_m[sector] = _meets_m(ground[:known], slope, lidar_z, lean.body[0] * cos + lean.body[1] * sin)
    return Trace(heights_m, is_dense, marks[: _mark_kerbs(heights_m, outlook, marks, count)], meets_m)


@kernel
def _sorted(points: Array, gradient: tuple[float, float], outlook: Outlook) -> tuple[Array, Array]:
    """Rows of x, y, z, range and levelled height, by sector and bin; and where each bin begins."""
    cells, starts = np.full(len(points), -1, np.int32), np.zeros(SECTORS * BINS + 2, np.int32)
    for i in range(len(points)):
        if (points[i, 0] - outlook.x) ** 2 + (points[i, 1] - outlook.y) ** 2 < (BINS * BIN_M - 0.01) ** 2:
            sector, range_m = polar(points[i, 0], points[i, 1], outlook)
            cells[i] = sector * BINS + int(range_m / BIN_M)
            starts[cells[i] + 2] += 1
    for cell in range(2, len(starts)):
        starts[cell] += starts[cell - 1]
    returns = np.empty((starts[-1], 5))
    for i in range(len(points)):
        if cells[i] >= 0:
            row, x, y, z = starts[cells[i] + 1], points[i, 0], points[i, 1], points[i, 2]
            returns[row, 0], returns[row, 1], returns[row, 2] = x, y, z
            returns[row, 3] = math.sqrt((x - outlook.x) ** 2 + (y - outlook.y) ** 2)
            returns[row, 4] = z + gradient[0] * x + gradient[1] * y
            starts[cells[i] + 1] += 1
    return returns, starts


@kernel
def _scanned(returns: Array, starts: Array, outlook: Outlook) -> Array:
    """The bins that hold something which the scans show too."""
    scanned = np.zeros((SECTORS, BINS), np.bool_)
    for cell in range(SECTORS * BINS):
        if starts[cell] == starts[cell + 1]:
            continue
        band_m, is_above, is_below = 0.06 + 0.001 * (cell % BINS), False, not outlook.is_planar
        for row in range(starts[cell], starts[cell + 1]):
            over_m = returns[row, 2] - outlook.scanned_m
            is_above |= 0.015 < over_m < (band_m if outlook.is_planar else outlook.top_m - outlook.scanned_m)
        for row in range(starts[max(cell - 2, 0)], starts[min(cell + 3, SECTORS * BINS)] if is_above else 0):
            is_below |= -band_m < returns[row, 2] - outlook.scanned_m < 0
        scanned[cell // BINS, cell % BINS] = is_above and is_below
    return scanned


@kernel
def _follow(
    returns: Array, starts: Array, ground: Array, slope: float, outlook: Outlook, marks: Array, count: int
) -> tuple[int, float, float, bool, int]:
    """Add rows of range and height to the two in `ground`, and add to `marks`.

    Gives how many rows there are, the last slope, the range at which the ground ends, whether in a drop, and the count.
    """
    known, ended_m, is_drop, steepest, eye_m = (
        2,
        np.inf,
        False,
        outlook.steepest,
        ground[1, 1] - ground[1, 0] * slope + outlook.z,
    )
    for number in range(BINS):
        range_m = (number + 0.5) * BIN_M
        if starts[number] == starts[number + 1]:
            continue
        if range_m > ended_m + BEHIND_M:
            break
        last_m, last_z = ground[known - 1, 0], ground[known - 1, 1]
        noise_m, look = NOISE_M + NOISE_SHARE * range_m, max(eye_m - last_z, 1e-3) / range_m
        noise_m += outlook.ranging_m * look / math.hypot(1, look)
        up, down = min(steepest, slope + steepest), max(-steepest, slope - steepest)
        lowest, highest = -np.inf, np.inf
        for earlier in range(known - 1, -1, -1):
            if ground[earlier, 0] < last_m - WINDOW_M:
                break
            z, run_m = ground[earlier, 1], range_m - ground[earlier, 0]
            lip_m, ramp_m = outlook.step_m / 2 + noise_m, min(run_m, ended_m - ground[earlier, 0])
            onward = z + slope * run_m
            highest = min(highest, onward + max(outlook.step_m + noise_m, lip_m + (up - slope) * ramp_m))
            lip_m *= max(1 + down / look, 0.0)  # noise lies along the ray, which a ramp down follows closely
            lowest = max(
                lowest,
                onward - max(outlook.step_m + noise_m + MIRROR_PER_M * range_m**2, lip_m + (slope - down) * ramp_m),
            )

        level_z, total_z, total_m, level, off = last_z + slope * (range_m - last_m), 0.0, 0.0, 0, 0
        for row in range(starts[number], starts[number + 1]):
            z = returns[row, 4]
            if lowest <= z <= highest:
                total_z, total_m, level = total_z + z, total_m + returns[row, 3], level + 1
            elif z < level_z + outlook.top_m + HEADROOM_M:
                footing = _DROP if z < lowest else _STEP if z < level_z + outlook.scanned_m else _OVERHANG
                is_drop, off = is_drop or (footing == _DROP and math.isinf(ended_m)), off + 1
                if range_m < MARKING_M:
                    marks[count] = returns[row, 0], returns[row, 1], z - level_z, footing, 0.0
                    count += 1
        if off:
            ended_m = min(ended_m, range_m)
        elif level and math.isinf(ended_m):
            ground[known, 0], ground[known, 1], back = total_m / level, total_z / level, known - 1
            while back and ground[back, 0] > range_m - BASELINE_M * max(1.0, range_m / 2):
                back -= 1
            slope = (ground[known, 1] - ground[back, 1]) / (ground[known, 0] - ground[back, 0])
            slope, known = min(max(slope, -steepest), steepest), known + 1
    return known, slope, ended_m, is_drop, count


@kernel
def _fill(ground: Array, near_m: float, heights_m: Array, is_dense: Array) -> None:
    for row in range(1, len(ground)):
        (from_m, from_z), (to_m, to_z) = ground[row - 1], ground[row]
        for number in range(int(max(from_m, near_m) / BIN_M), int(to_m / BIN_M)):
            heights_m[number] = from_z + (to_z - from_z) * ((number + 0.5) * BIN_M - from_m) / (to_m - from_m)
            is_dense[number] = to_m - max(from_m, near_m) < DENSE_M


@kernel
def _mark_kerbs(heights_m: Array, outlook: Outlook, marks: Array, count: int) -> int:
    """An edge that runs away from the sensor passes for a ramp along each sector, but not from one to the next."""
    for sector in range(SECTORS):
        other, run = (sector + KERB_SECTORS) % SECTORS, 0
        for number in range(int(KERB_REACH_M / BIN_M)):
            range_m, one_m, other_m = (number + 0.5) * BIN_M, heights_m[sector, number], heights_m[other, number]
            most_m = outlook.step_m + NOISE_M + range_m * (NOISE_SHARE + outlook.steepest * KERB_SECTORS * SECTOR_RAD)
            behind = sector - KERB_SECTORS if one_m > other_m else other + KERB_SECTORS
            is_level_above = (
                abs(heights_m[behind % SECTORS, number] - max(one_m, other_m)) < most_m / 2
            )  # unlike a wall's foot
            run = run + 1 if abs(one_m - other_m) > most_m and is_level_above else 0
            if run * BIN_M > KERB_RUN_M:
                bearing = outlook.yaw + (sector + 0.5 + KERB_SECTORS / 2) * SECTOR_RAD - math.pi
                x, y = outlook.x + range_m * math.cos(bearing), outlook.y + range_m * math.sin(bearing)
                marks[count] = x, y, 0.0, _DROP, 0.0
                count += 1
    return count


@kernel
def _kept(marks: Array, first: int, count: int, scanned: Array, outlook: Outlook, familiar_m: float) -> int:
    """Of the marks from `first` on, leave out what the scans show: it may walk off, and they see all round.

    Leave out drops within `familiar_m` too. A real one was seen sooner, and a false one could not be cleared.
    """
    kept = first
    for row in range(first, count):
        sector, range_m = polar(marks[row, X], marks[row, Y], outlook)
        same, apart, own = round((SAME_M + 0.01 * range_m**2) / BIN_M), BINS, int(range_m / BIN_M)
        span = max(same, round(ATTACHED_M / BIN_M))
        for beside in range(sector - 1, sector + 2):
            for number in range(max(own - span, 0), min(own + span + 1, BINS)):
                if scanned[beside % SECTORS, number]:
                    apart = min(apart, abs(number - own))
        if range_m > familiar_m if marks[row, FOOTING] == _DROP else apart > same:
            marks[kept] = marks[row]
            marks[kept, IS_ATTACHED] = apart <= span and marks[row, FOOTING] != _DROP
            kept += 1
    return kept


@kernel
def _meets_m(ground: Array, slope: float, lidar_z: float, tilt: float) -> float:
    """Where the ground, as it is seen and then as it was heading, comes near to the lidar's plane."""
    range_m = below_m = 0.0
    for row in range(len(ground)):
        range_m, z = ground[row, 0], ground[row, 1]
        below_m = lidar_z + tilt * range_m - z - 0.05 - 0.02 * range_m
        if below_m < 0:
            return range_m
    closing = slope - tilt + 0.02
    return range_m + below_m / closing if slope - tilt > SPARE_SLOPE else np.inf
