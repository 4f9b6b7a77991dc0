"""The localization stage: wheels, gyro, GNSS and scan matching, fused in the order of their stamps."""

import math

import numpy as np
import shapely

from courier.geometry import Array, Pose
from courier.lidar import View
from courier.localization.ekf import POSE, Ekf
from courier.localization.scan_matcher import ScanMatcher
from courier.messages import Estimate, Health, InitialPose, SpeedCap
from courier.motion.history import Trail
from courier.readings import Fix, Imu, Message, Odometry, Scan
from courier.robot import Profile
from courier.schedule import Metronome
from courier.settings import LocalizationSettings
from courier.world.model import World, nearest_m

MATCH_PERIOD_S = 0.2
MATCH_WEIGHT = 0.3  # successive scans see the same misplaced walls, so each is less news than it claims
REVIEW_PERIOD_S, AGREEING_REVIEWS, AGREEMENT_M = 0.8, 3, 0.4
GYRO_TIMEOUT_S = 0.2
FIX_NOISE_M = 1.0
MULTIPATH_M, MULTIPATH_REACH_M = 25.0, 15.0  # so large, because successive fixes share the error
CRAWL_MPS = 0.3


class Localizer:
    def __init__(self, world: World, profile: Profile, settings: LocalizationSettings, level: int = 0) -> None:
        self._datum, self._profile, self._settings, self._level = world.datum, profile, settings, level
        solids = world.levels[level].solids.features
        self._matcher = ScanMatcher(world.levels[level], settings.map_error_m)
        self._buildings = shapely.STRtree([solid.shape for solid in solids if solid.kind == "building"])
        self._mapless = not world.levels[level].features
        self._matches = Metronome(MATCH_PERIOD_S)
        self._reviews = Metronome(REVIEW_PERIOD_S)
        self._offsets: list[Array] = []
        self._inbox: list[Message] = []
        self._trail = Trail()
        self._gyro: Imu | None = None
        self._ekf: Ekf | None = None

    def observe(self, message: Message, now: float) -> None:
        self._inbox.append(message)

    def step(self, now: float) -> list[Message]:
        # Within one instant the gyro comes before the wheels that use it, and both before any correction.
        inbox = sorted(self._inbox, key=lambda m: (m.stamp, not isinstance(m, Imu), not isinstance(m, Odometry)))
        self._inbox = []
        for message in inbox:
            self._fuse(message)
        if not (self._ekf and self._trail.latest):
            return [SpeedCap(now, "localization", math.inf if self._mapless else 0.0, "it has no starting pose")]
        odometry = self._trail.latest
        covariance = self._ekf.covariance[POSE, POSE] + np.diag((1, 1, 0)) * self._settings.map_error_m**2 / 2
        health, speed_mps, reason = self._judge(covariance)
        return [
            Estimate(odometry.stamp, self._level, self._ekf.pose, covariance, odometry.pose, health, reason),
            SpeedCap(now, "localization", speed_mps, reason),
        ]

    def _fuse(self, message: Message) -> None:
        match message:
            case InitialPose() if np.isfinite([*message.pose, *message.covariance.flat]).all():
                covariance = np.diag(np.diag(message.covariance).clip(1e-6, 1e4))
                self._ekf = Ekf(message.pose, covariance, self._settings)
            case Imu() if math.isfinite(message.rate[2]):
                self._gyro = message
            case Odometry():
                self._advance(message)
            case Fix() if self._ekf and self._trail.latest:
                self._fuse_fix(self._ekf, message)
            case Scan() if self._ekf and self._trail.latest and self._matches.due(message.stamp):
                self._fuse_scan(self._ekf, message)

    def _advance(self, odometry: Odometry) -> None:
        previous = self._trail.latest
        self._trail.add(odometry)
        if not (self._ekf and previous and self._trail.latest is odometry and odometry.stamp > previous.stamp):
            return
        step = previous.pose.to(odometry.pose)
        rate = self._gyro.rate[2] if self._gyro and abs(odometry.stamp - self._gyro.stamp) < GYRO_TIMEOUT_S else None
        self._ekf.predict(step, odometry.stamp - previous.stamp, rate)
        if rate is not None and previous.pose == odometry.pose:
            self._ekf.fuse_rest(rate)

    def _then(self, stamp: float) -> Pose:
        """Where the base was at `stamp`, seen from where it is now."""
        assert self._trail.latest
        return self._trail.latest.pose.to(self._trail.pose_at(stamp))

    def _fuse_fix(self, ekf: Ekf, fix: Fix) -> None:
        if not (self._datum and self._profile.gnss and fix.valid and math.isfinite(fix.latitude + fix.longitude)):
            return
        building_m = nearest_m(self._buildings, shapely.points(ekf.pose.xy), MULTIPATH_REACH_M)
        multipath_m = MULTIPATH_M * (1 - building_m / MULTIPATH_REACH_M)
        claimed_m = fix.sigma_m if 0 < fix.sigma_m < 1e3 else 0.0
        position = np.array(self._datum.to_map(fix.latitude, fix.longitude))
        antenna = self._then(fix.stamp).compose(self._profile.gnss.pose).xy
        ekf.fuse_fix(position, antenna, math.hypot(max(FIX_NOISE_M, claimed_m), multipath_m))

    def _fuse_scan(self, ekf: Ekf, scan: Scan) -> None:
        points = self._then(scan.stamp).apply(View(scan, self._profile.lidar).points)
        if self._reviews.due(scan.stamp):
            self._review(ekf, points)
        if match := self._matcher.match(points, ekf.pose, ekf.covariance[POSE, POSE]):
            ekf.fuse_pose(match.pose, MATCH_WEIGHT * match.information)

    def _review(self, ekf: Ekf, points: Array) -> None:
        """Leave a wrong lock on the map, once several scans running agree on where the right one is."""
        better = self._matcher.better_fit(points, ekf.pose)
        self._offsets = [*self._offsets, better.xy - ekf.pose.xy][-AGREEING_REVIEWS:] if better else []
        if len(self._offsets) == AGREEING_REVIEWS and np.ptp(self._offsets, axis=0).max() < AGREEMENT_M:
            ekf.shift(self._offsets.pop())
            self._offsets = []

    def _judge(self, covariance: Array) -> tuple[Health, float, str]:
        """The health, and the speed that it allows: the less sure of its position, the slower the robot goes."""
        sigma_m = math.sqrt(np.linalg.eigvalsh(covariance[:2, :2])[-1])
        if sigma_m <= self._settings.slow_sigma_m or self._mapless:
            return Health.GOOD, math.inf, ""
        reason = f"its position is uncertain by {sigma_m:.1f} m"
        if sigma_m >= self._settings.lost_sigma_m:
            return Health.LOST, 0.0, reason
        sigmas, top_mps = (self._settings.slow_sigma_m, self._settings.lost_sigma_m), self._profile.limits.speed_mps
        return Health.DEGRADED, float(np.interp(sigma_m, sigmas, (top_mps, min(CRAWL_MPS, top_mps)))), reason
