"""A localizer among rectangular buildings, fed with ray-cast scans."""

import numpy as np
import shapely

from courier.autonomy.localization.localizer import Localizer
from courier.core.geometry import Pose, Twist
from courier.core.messages import Estimate, InitialPose
from courier.core.profile import load_profile
from courier.core.readings import Fix, Imu, Odometry
from courier.core.settings import load_settings
from courier.world.datum import Datum
from courier.world.features import Feature
from courier.world.model import Level, World
from scans import box_walls, scan_of

PROFILE, SETTINGS = load_profile(), load_settings().localization
DATUM = Datum(latitude=45, longitude=9)
SQUARE = [(-10, 4, 6, 12), (9, -8, 16, 6), (-12, -12, 2, -5)]


def level_of(blocks, bounds=(-32, -32, 32, 32)):
    return Level(bounds, tuple(Feature("building", shapely.box(*block)) for block in blocks))


def walls_of(blocks):
    return [wall for block in blocks for wall in box_walls(*block)]


class Walk:
    """`truth` is where the robot is; change it to kidnap the robot. `walls` and `people` are what its lidar meets."""

    def __init__(self, blocks, truth, bounds=(-32, -32, 32, 32), places=(), gyro=True, gnss=False):
        world = World("test", (level_of(blocks, bounds),), places, DATUM if gnss else None)
        self.localizer = Localizer(world, PROFILE, SETTINGS)
        self.truth, self.walls, self.people, self.spoil = truth, walls_of(blocks), lambda: (), lambda scan: scan
        self.now, self._odom, self._gyro, self._gnss = 0.0, Pose(), gyro, gnss
        self._rng = np.random.default_rng(0)

    def tell(self, pose, sigmas=(0.1, 0.1, 0.05), stamp=0.0):
        self.localizer.observe(InitialPose(stamp, pose, np.diag(sigmas) ** 2), self.now)
        return self

    def go(self, seconds, v=0.0, w=0.0, wheel_scale=1.0):
        """Returns the estimate, its distance from the truth and the speed cap of each step that gave an estimate."""
        told = []
        for _ in range(round(10 * seconds)):
            self.now = now = round(self.now + 0.1, 1)
            self.truth = self.truth.compose(Pose(v / 10, 0, w / 10))
            self._odom = self._odom.compose(Pose(wheel_scale * v / 10, 0, w / 10))
            scan = scan_of(self.walls, self.people(), self.truth, now, PROFILE.lidar, rng=self._rng)
            readings = [Odometry(now, self._odom, Twist(wheel_scale * v, w)), self.spoil(scan)]
            if self._gyro:
                readings.append(Imu(now, (0, 0, w + 0.01), (0, 0, 9.81)))
            if self._gnss:
                readings.append(Fix(now, *DATUM.to_earth(*self.truth.xy + self._rng.normal((1.5, -1), 0.3)), 1.5))
            for reading in readings:
                self.localizer.observe(reading, now)
            *estimates, cap = self.localizer.step(now)
            told += [(e, e.pose.distance(self.truth), cap.speed_mps) for e in estimates if isinstance(e, Estimate)]
        return told
