"""The rule that the gate, the MPC and the policy share for reversing: only over ground that has been seen."""

import numpy as np

from courier.core.body import Body
from courier.core.geometry import Array, Pose, norms
from courier.core.messages import Footing, HeightMap
from courier.core.motion.footprint import rims
from courier.core.profile import Profile

LEAST_M = 0.1  # however slowly it backs: by steps too small to count, it could creep all the way
SHARES, LOOK_S = (1.0, 0.4), 0.75  # it may plan to back at a share of its speed if it has seen the ground for this long


def backs_into_the_unseen(path: Array, heights: HeightMap, body: Body) -> bool:
    """`path` has states in the odom frame. Its own turning circle does not count."""
    if not len(backing := path[path[:, 3] < 0][::-3]):
        return False
    outline = rims(np.vstack((backing[:, :3], Pose(*backing[0, :3]).compose(Pose(-LEAST_M)))), body.outline)
    is_behind = Pose(*path[0, :3]).inverse().apply(outline)[:, 0] < 0
    new_ground = outline[is_behind & (norms(outline - path[0, :2]) > body.turning_radius_m)]
    return bool((heights.footings_at(new_ground) == Footing.UNSEEN).any())


def backing_mps(robot: Pose, heights: HeightMap | None, profile: Profile) -> float:
    """How fast it can count on backing from here."""
    for speed in (share * profile.backing_mps for share in SHARES):
        path = np.array([(*robot.compose(Pose(-speed * LOOK_S * step / 6)), -speed, 0.0) for step in range(7)])
        if not (heights and backs_into_the_unseen(path, heights, profile.body)):
            return speed
    return 0.0
