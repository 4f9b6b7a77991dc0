"""The rule that the gate, the MPC and the policy share for reversing: only over ground that has been seen."""

import math

import numpy as np

from courier.core.body import Body
from courier.core.geometry import Array, Pose
from courier.core.kernels import kernel
from courier.core.messages import Footing, HeightMap
from courier.core.motion.footprint import corners
from courier.core.profile import Profile

LEAST_M = 0.1  # however slowly it backs: by steps too small to count, it could creep all the way
SHARES, LOOK_S = (1.0, 0.4), 0.75  # it may plan to back at a share of its speed if it has seen the ground for this long


def backs_into_the_unseen(path: Array, heights: HeightMap, body: Body) -> bool:
    """`path` has states in the odom frame. Its own turning circle does not count."""
    new_ground = _ground_backed_over(np.ascontiguousarray(path), body.outline, body.turning_radius_m)
    return len(new_ground) > 0 and bool((heights.footings_at(new_ground) == Footing.UNSEEN.value).any())


def backing_mps(robot: Pose, heights: HeightMap | None, profile: Profile) -> float:
    """How fast it can count on backing from here."""
    for speed in (share * profile.backing_mps for share in SHARES):
        path = np.array([(*robot.compose(Pose(-speed * LOOK_S * step / 6)), -speed, 0.0) for step in range(7)])
        if not (heights and backs_into_the_unseen(path, heights, profile.body)):
            return speed
    return 0.0


@kernel
def _ground_backed_over(path: Array, outline: Array, turning_radius_m: float) -> Array:
    """Where the body's corners and the middles of its sides get to, behind it and beyond its turning circle."""
    backing = [step for step in range(len(path)) if path[step, 3] < 0][::-3]
    if not backing:
        return np.empty((0, 2))
    poses = np.empty((len(backing) + 1, 3))
    for row, step in enumerate(backing):
        poses[row, 0], poses[row, 1], poses[row, 2] = path[step, 0], path[step, 1], path[step, 2]
    x, y, yaw = poses[0]
    poses[-1, 0], poses[-1, 1], poses[-1, 2] = x - LEAST_M * math.cos(yaw), y - LEAST_M * math.sin(yaw), yaw
    ground, count = np.empty((2 * len(poses) * len(outline), 2)), 0
    for tips in corners(poses, outline):
        for tip in range(len(tips)):
            for other in (tip, tip - 1):
                x, y = (tips[tip, 0] + tips[other, 0]) / 2, (tips[tip, 1] + tips[other, 1]) / 2
                dx, dy = x - path[0, 0], y - path[0, 1]
                if dx * math.cos(path[0, 2]) + dy * math.sin(path[0, 2]) < 0 and math.hypot(dx, dy) > turning_radius_m:
                    ground[count, 0], ground[count, 1], count = x, y, count + 1
    return ground[:count]
