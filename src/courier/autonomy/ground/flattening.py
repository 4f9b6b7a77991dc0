"""A 3D lidar's turn made simpler: as a planar scan, for all that goes by scans, and with less noise."""

import math

import numpy as np

from courier.autonomy.ground.segmentation import segment
from courier.core.geometry import Array
from courier.core.kernels import kernel
from courier.core.profile import Profile
from courier.core.readings import Cloud, Scan

HEADROOM_M = 0.05
FAR_M, WIDENING = 5.0, 0.08  # beyond the first, higher points count too, or a wall could slip between the rings
BUNDLES, ROWS, SAME_SURFACE_M, SMOOTHED_M = 90, 240, 0.22, 6.5  # round a turn, and from straight down to straight up
ARC_M, FEWEST_BUNDLES = 0.13, 30  # a steep ring has more noise in its heights, and more beams in so much ground
FACE_M = 0.1
BESIDE = 3  # a beam with no point at all is open if one this near has any. Otherwise the lidar is blind there


def flattened(cloud: Cloud, profile: Profile) -> Scan:
    """In each direction, the nearest point that is no ground, and that the robot could not pass under."""
    lidar, field = profile.lidar, math.radians(profile.lidar.field_of_view_deg)
    first, step = -field / 2, field / (lidar.beams - (lidar.field_of_view_deg < 360))
    points = cloud.points - np.array(lidar.position, np.float32)
    fan = lidar.pose.yaw, -1.0 if lidar.upside_down else 1.0, first, step, lidar.beams
    ranges = _nearest(points, *segment(points), max(profile.body.height_m, lidar.z_m) + HEADROOM_M, *fan)
    return Scan(cloud.stamp, first, step, lidar.range_min_m, lidar.range_max_m, ranges, frame=lidar.frame)


@kernel
def _nearest(
    points: Array,
    heights_m: Array,
    is_ground: Array,
    top_m: float,
    yaw: float,
    sense: float,
    first: float,
    step: float,
    beams: int,
) -> Array:
    ranges, has_points = np.full(beams, np.inf, np.float32), np.zeros(beams, np.bool_)
    hits, count = np.empty((len(points), 2), np.float32), 0
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1]
        beam, range_m = int((sense * (math.atan2(y, x) - yaw) - first + step / 2) % math.tau / step), math.hypot(x, y)
        if beam < beams:
            has_points[beam] = True
            if not is_ground[i] and heights_m[i] < top_m + WIDENING * max(range_m - FAR_M, 0.0):
                ranges[beam], hits[count, 0], hits[count, 1], count = (
                    min(ranges[beam], range_m),
                    beam,
                    range_m,
                    count + 1,
                )
    totals, counts = np.zeros(beams), np.zeros(beams)
    for beam, range_m in hits[:count]:  # the nearest alone would be the one that noise has brought nearest
        if range_m < ranges[int(beam)] + FACE_M:
            totals[int(beam)], counts[int(beam)] = totals[int(beam)] + range_m, counts[int(beam)] + 1
    for beam in range(beams):
        ranges[beam] = totals[beam] / counts[beam] if counts[beam] else np.inf
        if not has_points[max(beam - BESIDE, 0) : beam + BESIDE + 1].any():
            ranges[beam] = np.nan
    return ranges


@kernel
def smoothed(points: Array, origin: tuple[float, float, float]) -> Array:
    """The near points, each at the mean range of its ring's neighbours if they fell on one surface."""
    rays, cells, count = np.empty((len(points), 4), np.float32), np.empty(len(points), np.int32), 0
    totals, counts = np.zeros(BUNDLES * ROWS, np.float32), np.zeros(BUNDLES * ROWS, np.int32)
    least, most = np.full(BUNDLES * ROWS, np.inf, np.float32), np.zeros(BUNDLES * ROWS, np.float32)
    looks = np.maximum(np.tan(np.pi * (0.5 - (np.arange(ROWS) + 0.5) / ROWS)), 1e-3)
    bundles = np.clip(math.tau * origin[2] / looks / ARC_M, FEWEST_BUNDLES, BUNDLES).astype(np.int32)
    for i in range(len(points)):
        x, y, z = points[i, 0] - origin[0], points[i, 1] - origin[1], points[i, 2] - origin[2]
        range_m = math.sqrt(x * x + y * y + z * z)
        if 0 < range_m < SMOOTHED_M:
            row = min(int((math.asin(z / range_m) / math.pi + 0.5) * ROWS), ROWS - 1)
            cell = int((math.atan2(y, x) / math.tau + 0.5) * bundles[row] + 0.1) % bundles[row] * ROWS + row
            rays[count, 0], rays[count, 1], rays[count, 2], rays[count, 3], cells[count] = x, y, z, range_m, cell
            totals[cell], counts[cell], count = totals[cell] + range_m, counts[cell] + 1, count + 1
            least[cell], most[cell] = min(least[cell], range_m), max(most[cell], range_m)
    near = np.empty((count, 3), np.float32)
    for i in range(count):
        cell = cells[i]
        scale = totals[cell] / counts[cell] / rays[i, 3] if most[cell] - least[cell] < SAME_SURFACE_M else 1.0
        for axis in range(3):
            near[i, axis] = origin[axis] + scale * rays[i, axis]
    return near
