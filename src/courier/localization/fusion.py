"""Where the robot is by its wheels, IMU and GNSS, and by whatever poses others measure."""

import math
from typing import NamedTuple

import numpy as np
import shapely

from courier.geometry import Array, Pose
from courier.localization.ekf import POSE, Ekf
from courier.messages import InitialPose
from courier.motion.history import Trail
from courier.readings import Fix, Imu, Message, Odometry
from courier.robot import Profile
from courier.settings import LocalizationSettings
from courier.world.model import World, nearest_m

GYRO_TIMEOUT_S = 0.2
FIX_NOISE_M = 1.0
MULTIPATH_M, MULTIPATH_REACH_M = 25.0, 15.0  # so large, because successive fixes share the error


class Belief(NamedTuple):
    """The pose on the map with its 3×3 covariance, at the stamp of the latest odometry."""

    stamp: float
    pose: Pose
    covariance: Array
    odom_pose: Pose


class Fusion:
    """Give it readings with `observe`, in any order, and then call `update`."""

    def __init__(self, world: World, profile: Profile, settings: LocalizationSettings, level: int = 0) -> None:
        self.datum = world.datum
        self.trail = Trail()
        self.doubt = ""  # why the belief deserves less trust than its covariance says
        self.complaint = ""  # which sensors send nonsense, which the belief has been kept clear of
        self.resets = 0  # how often the clock has jumped back, which voids all that was known
        self._profile, self._settings = profile, settings
        solids = world.levels[level].solids.features
        self._buildings = shapely.STRtree([solid.shape for solid in solids if solid.kind == "building"])
        self._inbox: list[Message] = []
        self._gyro: Imu | None = None
        self._ekf: Ekf | None = None

    def observe(self, message: Message) -> None:
        """Take odometry, an IMU reading, a fix or an initial pose. Anything else is ignored."""
        self._inbox.append(message)

    def update(self) -> None:
        """Fuse what has been observed."""
        # Within one instant the gyro comes before the wheels that use it, and both before any correction.
        inbox = sorted(self._inbox, key=lambda m: (m.stamp, not isinstance(m, Imu), not isinstance(m, Odometry)))
        self._inbox = []
        for message in inbox:
            self._fuse(message)

    @property
    def belief(self) -> Belief | None:
        """None until there is odometry and something to start from."""
        if not (self._ekf and (odometry := self.trail.latest)):
            return None
        return Belief(odometry.stamp, self._ekf.pose, self._ekf.covariance[POSE, POSE], odometry.pose)

    def then(self, stamp: float) -> Pose:
        """Where the base was at `stamp`, seen from where it is at the belief's stamp. There must be odometry."""
        assert self.trail.latest
        return self.trail.latest.pose.to(self.trail.pose_at(stamp))

    def fuse_pose(self, pose: Pose, information: Array) -> None:
        """Fuse a measurement of the pose at the belief's stamp. Its 3×3 information may be singular."""
        if self._ekf:
            self._ekf.fuse_pose(pose, information)

    def restart(self, pose: Pose, covariance: Array) -> None:
        """Believe this of the pose at the latest odometry, whatever was believed before."""
        self._ekf = Ekf(pose, covariance, self._settings)

    def shift(self, offset: Array) -> None:
        """Move the position by a few metres, as after a lock on the wrong corner, and doubt it by as much."""
        if self._ekf:
            self._ekf.shift(offset)

    def _fuse(self, message: Message) -> None:
        match message:
            case InitialPose() if np.isfinite([*message.pose, *message.covariance.flat]).all():
                self.restart(message.pose, np.diag(np.diag(message.covariance).clip(1e-6, 1e4)))
            case Imu() if math.isfinite(message.rate[2]):
                self._gyro = message
            case Odometry():
                self._advance(message)
            case Fix() if self._ekf and self.trail.latest:
                self._fuse_fix(self._ekf, message)

    def _advance(self, odometry: Odometry) -> None:
        previous = self.trail.latest
        self.trail.add(odometry)
        if not (self._ekf and previous and self.trail.latest is odometry and odometry.stamp > previous.stamp):
            return
        step = previous.pose.to(odometry.pose)
        rate = self._gyro.rate[2] if self._gyro and abs(odometry.stamp - self._gyro.stamp) < GYRO_TIMEOUT_S else None
        self._ekf.predict(step, odometry.stamp - previous.stamp, rate)
        if rate is not None and previous.pose == odometry.pose:
            self._ekf.fuse_rest(rate)

    def _fuse_fix(self, ekf: Ekf, fix: Fix) -> None:
        if not (self.datum and self._profile.gnss and fix.valid and math.isfinite(fix.latitude + fix.longitude)):
            return
        building_m = nearest_m(self._buildings, shapely.points(ekf.pose.xy), MULTIPATH_REACH_M)
        multipath_m = MULTIPATH_M * (1 - building_m / MULTIPATH_REACH_M)
        claimed_m = fix.sigma_m if 0 < fix.sigma_m < 1e3 else 0.0
        position = np.array(self.datum.to_map(fix.latitude, fix.longitude))
        antenna = self.then(fix.stamp).compose(self._profile.gnss.pose).xy
        ekf.fuse_fix(position, antenna, math.hypot(max(FIX_NOISE_M, claimed_m), multipath_m))
