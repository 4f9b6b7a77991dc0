"""From a few metres off, rising ground looks like a wall to a planar lidar. So the planner doubts what is further."""

import math

import numpy as np
import shapely
from scipy.ndimage import label

from courier.core.geometry import Array, Pose, norms
from courier.core.profile import Profile
from courier.world.relief import Relief

SURE_SHARE, LEAST_SURE_M = 0.9, 1.2  # of the range at which the steepest ramp would meet the lidar
GRAZING_M, GRAZING_SHARE = 0.1, 0.01  # of the range: ground this near to the lidar's plane may show in it
JOINED_M = 0.3
AROUND = 0.3 * np.array(((1, 0), (0, 1), (-1, 0), (0, -1)))


def sure_range_m(profile: Profile) -> float:
    steepest = math.tan(math.radians(profile.terrain.slope_deg))
    if profile.lidar.is_3d or not steepest:
        return math.inf
    return max(SURE_SHARE * profile.lidar.z_m / steepest, LEAST_SURE_M)


def are_mapped_ground(returns: Array, pose: Pose, relief: Relief, profile: Profile) -> Array:
    """Which lie where the map has the ground rising into the lidar's plane."""
    ranges_m = norms(returns - pose.xy)
    is_far = (ranges_m > sure_range_m(profile)) & relief.has_slopes
    if is_far.any():
        under_m, heights_m = np.split(relief.paved(np.concatenate((pose.xy + AROUND, returns[is_far]))), [len(AROUND)])
        gradient = (under_m[:2] - under_m[2:]) / (2 * AROUND.max())
        plane_m = under_m.mean() + profile.lidar.z_m + (returns[is_far] - pose.xy) @ gradient
        is_far[is_far] = heights_m > plane_m - GRAZING_M - GRAZING_SHARE * ranges_m[is_far]
    return is_far


def are_sure(obstacles: Array, pose: Pose, route: Array, profile: Profile) -> Array:
    """Those that are too near to be a ramp, and all that is joined to one of them that stands on the route."""
    is_near = norms(obstacles - pose.xy) <= sure_range_m(profile)
    in_the_way = is_near.copy()
    in_the_way[is_near] = shapely.dwithin(
        shapely.points(obstacles[is_near]), shapely.LineString(route), profile.passing_radius_m
    )
    if not in_the_way.any():
        return is_near
    cells = ((obstacles - obstacles.min(axis=0)) // JOINED_M).astype(int)
    occupied = np.zeros(cells.max(axis=0) + 1, bool)
    occupied[*cells.T] = True
    things = label(occupied, np.ones((3, 3)))[0][*cells.T]
    return is_near | np.isin(things, things[in_the_way])
