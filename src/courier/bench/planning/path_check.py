"""Checking a planned path with polygons. It shares no geometry with the planner, so it can catch its mistakes."""

import math

import numpy as np
import shapely

from courier.core.geometry import Array, Pose, norms, wrap
from courier.core.motion.footprint import corners
from courier.core.profile import Profile

TURN_STEP_RAD = 0.002


def swept_ground(poses: Array, profile: Profile) -> Array:
    """Polygons that cover the body as it turns on the spot to each pose's yaw, and then drives to that pose.

    A drive is exact. A turn is covered by the hulls of its steps: they miss a corner's arc by under a micrometre,
    and overstate the sides by about a thousandth of the body's length.
    """
    stops = [poses[0]]
    for pose in poses[1:]:
        x, y, yaw = stops[-1]
        turn = wrap(pose[2] - yaw)
        stops += [(x, y, yaw + part) for part in np.linspace(0, turn, math.ceil(abs(turn) / TURN_STEP_RAD) + 1)]
        stops.append(pose)
    bodies = corners(np.array([*stops, stops[-1]]), profile.body.outline)
    return shapely.convex_hull(shapely.multipoints(np.concatenate((bodies[:-1], bodies[1:]), axis=1)))


def least_gap_m(poses: Array, discs: Array, profile: Profile) -> float:
    """How near the body comes to any of the discs (x, y, radius). It is not positive if they touch."""
    tree = shapely.STRtree(swept_ground(poses, profile))
    (disc, _), distances = tree.query_nearest(shapely.points(discs[:, :2]), return_distance=True, all_matches=False)
    return float((distances - discs[disc, 2]).min(initial=np.inf))


def path_problem(poses: Array | None, start: Pose, goal: Array, discs: Array, profile: Profile) -> str:
    """Why the robot cannot drive these poses from `start` to `goal`, or nothing if it can."""
    if poses is None:
        return "no path was found"
    if not (np.allclose(poses[0], start) and np.allclose(poses[-1, :2], goal)):
        return "the path does not join the start to the goal"
    steps = np.diff(poses[:, :2], axis=0)
    ahead = steps[:, 0] * np.cos(poses[1:, 2]) + steps[:, 1] * np.sin(poses[1:, 2])
    if not np.allclose(abs(ahead) if profile.limits.reverse_mps else ahead, norms(steps), rtol=1e-9, atol=1e-12):
        return "the path moves in a direction that the robot cannot"
    return "" if least_gap_m(poses, discs, profile) > 0 else "the body touches an obstacle"
