"""A 3D lidar's turn as a planar scan, for all that goes by scans: localization, the tracker and the gate's field."""

import math

import numpy as np

from courier.autonomy.ground.segmentation import segment
from courier.core.geometry import Array
from courier.core.kernels import kernel
from courier.core.profile import Profile
from courier.core.readings import Cloud, Scan

HEADROOM_M = 0.05
FAR_M, WIDENING = 5.0, 0.08  # beyond the first, higher points count too, or a wall could slip between the rings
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
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1]
        beam, range_m = int((sense * (math.atan2(y, x) - yaw) - first + step / 2) % math.tau / step), math.hypot(x, y)
        if beam < beams:
            has_points[beam] = True
            if not is_ground[i] and heights_m[i] < top_m + WIDENING * max(range_m - FAR_M, 0.0):
                ranges[beam] = min(ranges[beam], range_m)
    for beam in range(beams):
        if not has_points[max(beam - BESIDE, 0) : beam + BESIDE + 1].any():
            ranges[beam] = np.nan
    return ranges
