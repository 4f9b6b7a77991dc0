"""A sighting of a mapped marker, as a measurement of the robot's pose."""

import math

import numpy as np

from courier.core.geometry import Array, Pose
from courier.core.messages import Sighting

HUNG_WITHIN_RAD = math.radians(4)  # of the facing that the map gives


def pose_by_marker(sighting: Sighting, mapped: Pose, map_error_m: float) -> tuple[Pose, Array]:
    """The robot's pose on the map, and its 3×3 information, for a marker that the map has at `mapped`."""
    pose = mapped.compose(sighting.pose.inverse())
    # How the marker would seem to move, in the base frame, for a small change of the robot's pose.
    (x, y, _), cos, sin = sighting.pose, math.cos(pose.yaw), math.sin(pose.yaw)
    jacobian = np.array(((-cos, -sin, y), (sin, -cos, -x), (0, 0, -1)))
    noise = sighting.covariance + np.diag(np.square((map_error_m, map_error_m, HUNG_WITHIN_RAD)))
    return pose, jacobian.T @ np.linalg.solve(noise, jacobian)
