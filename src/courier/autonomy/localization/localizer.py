"""The localization stage: it tracks the pose while that is known, searches for it while not, and says which."""

import math

import numpy as np

from courier.autonomy.clock import ClockJump
from courier.autonomy.ground.grazing import off_the_ground
from courier.autonomy.ground.incline import Incline
from courier.autonomy.localization.fusion import Belief, Fusion
from courier.autonomy.localization.global_localizer import GlobalLocalizer, Hint
from courier.autonomy.localization.kerbs import match_kerbs
from courier.autonomy.localization.kidnap_detector import KidnapDetector
from courier.autonomy.localization.landmarks import pose_by_marker
from courier.autonomy.localization.map_offset_filter import MapOffsetFilter
from courier.autonomy.localization.outlines import Outlines
from courier.autonomy.localization.scan_filter import Sweep
from courier.autonomy.localization.scan_matcher import match_scan, wheel_doubt
from courier.autonomy.schedule import SCHEDULE, Metronome
from courier.core.geometry import Array, Pose, wrap
from courier.core.messages import Estimate, Floor, Health, HeightMap, InitialPose, Markers, SpeedCap
from courier.core.profile import Profile
from courier.core.readings import Imu, Message, Odometry, Scan
from courier.core.settings import LocalizationSettings
from courier.world.datum import Datum
from courier.world.model import World

MATCH_PERIOD_S, REVIEW_PERIOD_S, SURVEY_PERIOD_S = 0.2, 0.4, 0.6
MATCH_WEIGHT = 0.3  # successive scans see the same misplaced walls, so each is less news than it claims
MARKER_WEIGHT, MARKER_GATE = 0.1, 4.0  # likewise for a misplaced marker, which is seen far more often
TRACKABLE_M = 3.0  # beyond this sigma the pose has to be searched for
UNSURE_RAD, NO_HEADING_RAD = 0.2, 0.8
LEAST_HINT_M = 8.0  # a belief that GNSS alone has narrowed is searched as if it were this wide
CLICK_M = 0.3  # an initial pose that claims no better than this was set by eye
CLICKED = np.diag((1.0, 1.0, 0.4)) ** 2
BETWEEN_FLOORS = np.diag((0.2, 0.2, 0.02)) ** 2  # how far the maps of two floors may disagree
HALT_S = 2.0  # after a kidnap it comes to rest, however soon it is found
CRAWL_MPS, DOUBTFUL_SHARE = 0.3, 2 / 3
KEPT_TILES = 4
KERB_STRIDE = 0.5  # metres or radians between looks at a kerb
WALLED_S = 3.0  # for this long after a wall it needs none. A map knows a street's width less well
ASKEW = 0.04  # a gradient against the land, and more than an IMU is mounted amiss
PERIOD_S, MAX_SHARES = SCHEDULE["localization"].period_s, 10


class Localizer:
    def __init__(self, world: World, profile: Profile, settings: LocalizationSettings, level: int = 0) -> None:
        self._world, self._profile, self._settings = world, profile, settings
        self._fusion = Fusion(world, profile, settings, level)
        self._mapless = not (world.levels[level].features or world.datum)
        self._use_level(level)
        self._matches, self._reviews = Metronome(MATCH_PERIOD_S), Metronome(REVIEW_PERIOD_S)
        self._surveys = Metronome(SURVEY_PERIOD_S)
        self._incline = Incline()
        self._scan: Scan | None = None
        self._told: InitialPose | None = None
        self._markers: Markers | None = None
        self._heights: HeightMap | None = None
        self._scan_stamp = -math.inf
        self._odometry_stamps = 0.0, 0.0  # of the last two
        self._halt_until, self._why_lost = -math.inf, ""
        self._start_afresh()

    def _use_level(self, level: int) -> None:
        self._level, self._map = level, self._world.levels[level]
        self._outlines = Outlines(self._map, self._settings.map_error_m, KEPT_TILES)
        self._kidnap_detector = KidnapDetector(self._outlines)
        self._follow(None)
        self._anywhere = np.diag((*[math.dist(self._map.bounds[:2], self._map.bounds[2:])] * 2, math.pi)) ** 2
        markers = (place.marker for place in self._world.places if place.level == level)
        self._mapped_markers = {marker.id: marker.pose for marker in markers if marker}

    def _start_afresh(self) -> None:
        self._is_placed = False  # on the map, by more than GNSS, which near buildings errs more than it admits
        self._global_localizer: GlobalLocalizer | None = None
        self._matched_at: Pose | None = None  # in the odom frame
        self._walled_at, self._kerb_seen_from = -math.inf, Pose()
        self._kidnap_detector.forget()
        self._follow(None)

    def _follow(self, map_offsets: MapOffsetFilter | None) -> None:
        self._map_offsets = map_offsets
        self._fusion.on_motion = map_offsets.predict if map_offsets else lambda motion: None

    def _place(self, pose: Pose, covariance: Array) -> None:
        self._start_afresh()
        self._fusion.restart(pose, covariance)
        self._is_placed = not self._is_vague(covariance)

    @property
    def datum(self) -> Datum | None:
        return self._fusion.datum

    def observe(self, message: Message, now: float) -> None:
        match message:
            case Scan() if message.stamp > self._scan_stamp:
                self._scan, self._scan_stamp = message, message.stamp
            case InitialPose():
                if np.isfinite([*message.pose, *message.covariance.flat]).all():
                    self._told = message
            case ClockJump():
                self._scan, self._markers, self._heights, self._halt_until = None, None, None, -math.inf
                self._start_afresh()
            case Markers():
                self._markers = message
            case HeightMap():
                self._heights = message
            case Floor() if message.level != self._level and message.level in range(len(self._world.levels)):
                self._use_level(message.level)
                self._global_localizer = None
                self._fusion.loosen(BETWEEN_FLOORS)
            case Imu() if odometry := self._fusion.odometer.trail.latest:
                self._incline.update(message, odometry.twist)
            case Odometry():
                self._odometry_stamps = self._odometry_stamps[1], message.stamp
        if not isinstance(message, InitialPose):
            self._fusion.observe(message)

    def step(self, now: float) -> list[Message]:
        self._fusion.update()
        if odometry := self._fusion.odometer.trail.latest:
            if self._told:  # it means now, whatever its stamp: RViz may be on another clock
                self._place(self._told.pose, _covariance_of(self._told))
                self._told, self._halt_until = None, -math.inf
            if self._markers:
                self._use_markers(self._markers)
                self._markers = None
            if self._map.solids.features:
                self._use_map(odometry.pose, now)
            if self._heights and now - self._walled_at > WALLED_S:
                self._use_kerbs(self._heights)
        return self._report(now)

    def _use_kerbs(self, heights: HeightMap) -> None:
        belief, self._heights = self._fusion.belief, None
        if not belief or self._is_vague(belief.covariance):
            return
        if math.hypot(*self._kerb_seen_from.to(belief.odom_pose)) < KERB_STRIDE:
            return
        self._kerb_seen_from, map_from_odom = belief.odom_pose, belief.pose.compose(belief.odom_pose.inverse())
        if match := match_kerbs(self._map, heights, map_from_odom, belief.covariance):
            shift, information = match
            self._fusion.fuse_pose(Pose.at(belief.pose.xy + shift, belief.pose.yaw), np.pad(information, (0, 1)))

    def _use_markers(self, markers: Markers) -> None:
        for sighting in markers.sightings:
            mapped = self._mapped_markers.get(sighting.id)
            if mapped is None or not np.isfinite([*sighting.pose, *sighting.covariance.flat]).all():
                continue
            pose_then, information = pose_by_marker(sighting, mapped, self._settings.map_error_m)
            pose, covariance = pose_then.compose(self._fusion.then(markers.stamp).inverse()), np.linalg.inv(information)
            if not (self._is_placed and (belief := self._fusion.belief)):
                self._place(pose, covariance / MARKER_WEIGHT)
                continue
            error = _difference(pose, belief.pose)
            if error @ np.linalg.solve(covariance + belief.covariance, error) < MARKER_GATE**2:
                self._fusion.fuse_pose(pose, MARKER_WEIGHT * information)

    def _take_sweep(self) -> Sweep | None:
        """The latest scan, if it is time for one. Wheels without a gyro need every scan."""
        scan, self._scan = self._scan, None
        if scan and (self._matches.due(scan.stamp) or not self._fusion.odometer.has_gyro):
            return Sweep(self._off_the_ground(scan), self._profile.lidar, self._fusion.then(scan.stamp))
        return None

    def _off_the_ground(self, scan: Scan) -> Scan:
        """As on a kerb ramp, where the ground would pass for a wall that is somewhere else on the map."""
        if self._profile.lidar.is_3d or not (belief := self._fusion.belief):
            return scan
        land_m = self._map.relief.land(belief.pose.apply(np.eye(3, 2, -1)))
        rise = land_m[1:] - land_m[0] - self._incline.at(scan.stamp).body
        return off_the_ground(scan, self._profile.lidar, rise) if math.hypot(*rise) > ASKEW else scan

    def _use_map(self, odom_pose: Pose, now: float) -> None:
        sweep, belief = self._take_sweep(), self._fusion.belief
        if belief is None or self._is_vague(belief.covariance):
            self._is_placed = False
        elif _sigma_m(belief.covariance) <= self._settings.slow_sigma_m:
            self._is_placed = True
        if belief and self._is_placed and _sigma_m(belief.covariance) <= TRACKABLE_M:
            self._global_localizer = None
            if sweep:
                self._track(sweep, belief, now)
        else:
            self._find(sweep, belief, odom_pose, now)

    def _find(self, sweep: Sweep | None, belief: Belief | None, odom_pose: Pose, now: float) -> None:
        self._global_localizer = self._global_localizer or GlobalLocalizer(self._map, self._settings.map_error_m)
        if sweep:
            hint = belief and Hint(belief.pose.xy, max(LEAST_HINT_M, _sigma_m(belief.covariance)))
            self._global_localizer.look(sweep, now, odom_pose, hint)
        # A recording of keyframes gets one step for each, which has to make up for those in between.
        periods = (self._odometry_stamps[1] - self._odometry_stamps[0]) / PERIOD_S
        self._global_localizer.search(int(min(periods, MAX_SHARES)) if periods > 1 else 1)
        if sweep and self._global_localizer.is_sure and (pose := self._global_localizer.likeliest(odom_pose)):
            self._place(pose, self._global_localizer.covariance)

    def _track(self, sweep: Sweep, belief: Belief, now: float) -> None:
        pose, covariance = belief.pose, belief.covariance
        step, self._matched_at = (self._matched_at or belief.odom_pose).to(belief.odom_pose), belief.odom_pose
        if is_unaided := not self._fusion.odometer.has_gyro:
            covariance = covariance + wheel_doubt(step, pose.yaw)
        if match := match_scan(self._outlines.at(pose.xy), sweep, pose, covariance):
            if is_unaided:  # what the scan finds amiss is the wheels' error, however sure the filter is of them
                error = _difference(match.pose, pose)
                self._fusion.loosen(4 * np.outer(error, error))
            self._fusion.fuse_pose(match.pose, MATCH_WEIGHT * match.information)
            self._walled_at = now
        if self._surveys.due(now):
            self._take_map_offsets(sweep, belief)
        if not (self._reviews.due(now) and (fused := self._fusion.belief)):
            return
        if (
            offset := self._kidnap_detector.check(sweep, match.pose if match else fused.pose, self._map_offsets)
        ) is not None:
            self._fusion.shift(offset)
        elif self._kidnap_detector.is_lost:
            self._halt_until, self._why_lost = now + HALT_S, self._kidnap_detector.doubt
            self._place(fused.pose, self._anywhere)

    def _take_map_offsets(self, sweep: Sweep, belief: Belief) -> None:
        if not self._fusion.odometer.has_gyro:  # the wheels alone are too poor a thread from one wall to the next
            self._follow(None)
        elif self._map_offsets and not self._map_offsets.has_strayed_from(belief.pose):
            self._map_offsets.look(self._outlines.at(belief.pose.xy), sweep.spots, belief.pose)
            # Walls that are each shifted their own way look like a turn to the matcher, but not to the offset filter.
            self._fusion.fuse_heading(self._map_offsets.pose.yaw, self._map_offsets.heading_information)
        else:
            self._follow(MapOffsetFilter(belief.pose, belief.covariance))

    def _report(self, now: float) -> list[Message]:
        belief, odometry = self._fusion.belief, self._fusion.odometer.trail.latest
        guess = self._global_localizer.likeliest(odometry.pose) if self._global_localizer and odometry else None
        if belief is None and guess and odometry:
            belief = Belief(odometry.stamp, guess, self._anywhere, odometry.pose)
        if belief is None:
            return [SpeedCap(now, "localization", math.inf if self._mapless else 0.0, "it has no starting pose")]
        pose, covariance = belief.pose, belief.covariance + np.diag((1, 1, 0)) * self._settings.map_error_m**2 / 2
        if (
            guess
            and self._global_localizer
            and (self._is_vague(covariance) or self._global_localizer.disputes(pose, covariance))
        ):
            apart = _difference(guess, pose)
            unproven = np.diag((1, 1, 0)) * self._settings.lost_sigma_m**2
            pose, covariance = guess, covariance + np.outer(apart, apart) + unproven
        health, speed_mps, reason = self._judge(covariance, now)
        told = "; ".join(filter(None, (reason, self._fusion.complaint)))
        shift = self._map_offsets.shift_from(pose) if self._map_offsets and self._is_placed else (0.0, 0.0)
        return [
            Estimate(belief.stamp, self._level, pose, covariance, belief.odom_pose, health, told, shift),
            SpeedCap(now, "localization", speed_mps, reason),
        ]

    def _judge(self, covariance: Array, now: float) -> tuple[Health, float, str]:
        """The health, and the speed that it allows: the less sure of its position, the slower the robot goes."""
        if self._mapless:
            return Health.GOOD, math.inf, ""
        sigma_m, slow_m, lost_m = _sigma_m(covariance), self._settings.slow_sigma_m, self._settings.lost_sigma_m
        uncertain = f"its position is uncertain by {sigma_m:.1f} m"
        if now < self._halt_until:
            return Health.LOST, 0.0, self._why_lost
        if self._is_vague(covariance):
            vague = uncertain if sigma_m >= lost_m else "its heading is unknown"
            reasons = (self._global_localizer and self._global_localizer.trouble) or vague, self._fusion.doubt
            return Health.LOST, 0.0, "; ".join(filter(None, reasons))
        top_mps = self._profile.limits.speed_mps
        speed_mps = float(np.interp(sigma_m, (slow_m, lost_m), (top_mps, min(CRAWL_MPS, top_mps))))
        askew = "its heading is uncertain" if covariance[2, 2] > UNSURE_RAD**2 else ""
        if doubt := self._kidnap_detector.doubt or self._fusion.doubt or askew:
            return Health.DEGRADED, min(speed_mps, DOUBTFUL_SHARE * top_mps), doubt
        return (Health.DEGRADED, speed_mps, uncertain) if sigma_m > slow_m else (Health.GOOD, math.inf, "")

    def _is_vague(self, covariance: Array) -> bool:
        return _sigma_m(covariance) >= self._settings.lost_sigma_m or covariance[2, 2] > NO_HEADING_RAD**2


def _difference(pose: Pose, other: Pose) -> Array:
    return np.array((pose.x - other.x, pose.y - other.y, wrap(pose.yaw - other.yaw)))


def _sigma_m(covariance: Array) -> float:
    """Along the direction in which the position is least known."""
    (xx, xy), (_, yy) = covariance[:2, :2].tolist()
    return math.sqrt((xx + yy) / 2 + math.hypot((xx - yy) / 2, xy))


def _covariance_of(told: InitialPose) -> Array:
    """RViz claims 0.5 m and 15° however rough the click was, and a covariance of zero means unknown."""
    variances = told.covariance.diagonal().clip(0, 1e8)
    if not 0 < variances[:2].max() < CLICK_M**2:
        variances = np.maximum(variances, CLICKED.diagonal())
    return np.diag(variances.clip(min=1e-6))
