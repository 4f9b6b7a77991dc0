"""Made-up drives with known truth, as the readings that a robot would record on them."""

import math
from itertools import pairwise

import numpy as np

from courier.core.geometry import Pose, Twist, wrap
from courier.core.readings import Imu, Odometry
from scans import box_walls, scan_of

ROOM = [*box_walls(-3, -3, 9, 5), *box_walls(2, 1.5, 3.5, 2.5), ((6, -3), (6, -1.5))]


def course(*corners, step_m=0.3, step_rad=0.3):
    """Poses along straight legs from the origin, turning on the spot between them."""
    poses = [Pose()]
    for x, y in corners:
        at = poses[-1]
        turn = wrap(math.atan2(y - at.y, x - at.x) - at.yaw)
        poses += [Pose(at.x, at.y, wrap(at.yaw + share * turn)) for share in _shares(abs(turn) / step_rad)]
        leg = _shares(math.hypot(x - at.x, y - at.y) / step_m)
        poses += [Pose(at.x + share * (x - at.x), at.y + share * (y - at.y), poses[-1].yaw) for share in leg]
    return poses


def _shares(count):
    return np.linspace(0, 1, math.ceil(count) + 1)[1:].tolist()


def survey(poses, walls, people=lambda now: (), wheels=lambda step: step, gyro_bias=None, period_s=0.25, seed=0):
    """Odometry and a scan at each pose. `wheels` turns a true step into the reported one."""
    rng, odometry, readings = np.random.default_rng(seed), Pose(40.0, -7.0, 2.0), []
    for index, (before, pose) in enumerate(pairwise([poses[0], *poses])):
        now, step = 100 + index * period_s, before.to(pose)
        if gyro_bias is not None:
            rates = step.yaw / period_s + gyro_bias + rng.normal(0, 0.002, 4)
            readings += [Imu(now - period_s * (3 - i) / 4, (0, 0, rate), (0, 0, 9.8)) for i, rate in enumerate(rates)]
        odometry = odometry if before == pose else odometry.compose(wheels(step))
        readings += [Odometry(now, odometry, Twist()), scan_of(walls, people(now - 100), pose, now, rng=rng)]
    return readings


def veering(scale=1.0, rad_per_m=0.0):
    return lambda step: Pose(scale * step.x, scale * step.y, step.yaw + rad_per_m * step.x)
