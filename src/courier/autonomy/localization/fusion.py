"""Where the robot is by its wheels, IMU and GNSS, and by whatever poses others measure."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import shapely
from scipy.linalg import block_diag

from courier.autonomy.clock import ClockJump
from courier.autonomy.localization import ekf, heading_init
from courier.autonomy.localization.ekf import POSE, POSITION, UNKNOWN_M, Drift, Ekf
from courier.autonomy.localization.gnss_gating import GnssGating, Heading
from courier.autonomy.localization.heading_init import HeadingInitializer
from courier.autonomy.localization.kalman import Gaussian
from courier.autonomy.localization.reorder_buffer import MAX_CLAIM_M, Intake
from courier.autonomy.localization.slip import Crab, Slip
from courier.autonomy.schedule import Metronome
from courier.core.geometry import Array, Pose, wrap
from courier.core.messages import InitialPose
from courier.core.motion.odometry import Motion, Odometer
from courier.core.profile import Profile
from courier.core.readings import Fix, Imu, Message, Odometry
from courier.core.settings import LocalizationSettings
from courier.world.datum import Datum
from courier.world.model import World
from courier.world.shapes import nearest_m

PREDICT_PERIOD_S, COMPASS_PERIOD_S = 0.099, 1.0
DRIFT_PERIOD_S = 0.99  # while poses are measured, fixes teach little but their own drift, which is slow
COMPASS_PATIENCE = 10  # readings
FIX_NOISE_M, MAX_DRIFT_M = 1.0, 10.0  # the least noise of a fix, whatever the receiver claims; the most drift
UNCLAIMED_DRIFT = 1.6  # times the setting, for a receiver that does not say how good it is
MULTIPATH_M, MULTIPATH_REACH_M = 25.0, 15.0  # so large, because successive fixes share the error
UNKNOWN_RAD, TURNED_RAD = 1.0, 0.3
UNAIDED_S = 3.0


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
        self._settings, self._wheel_track_m = settings, profile.body.turning_track_m
        self._antenna = profile.gnss.pose if profile.gnss else Pose()
        solids = world.levels[level].solids.features
        self._buildings = shapely.STRtree([solid.shape for solid in solids if solid.kind == "building"])
        self._frameless = not (world.datum or world.levels[level].features)  # nothing says where the origin is
        self._intake = Intake()
        self.on_motion: Callable[[Motion], None] = lambda motion: None  # for another filter to follow the same steps
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.odometer = Odometer(self._wheel_track_m)
        self._drift = Drift(self._settings.gnss_drift_m, self._settings.gnss_drift_time_s)
        self._ekf = Ekf(self._drift)  # it runs even while it is not placed, and learns the gyro's bias
        self._heading_init: HeadingInitializer | None = None  # stands in for it while the heading is unknown
        self._placed = self._frameless and not self.datum
        self._gating, self._slip, self._crab = GnssGating(), Slip(), Crab()
        self._yaw = 0.0  # the EKF's, after its last prediction
        self._compass: Imu | None = None  # its latest reading, until that is fused
        self._heading = math.nan
        self._compass_beats, self._compass_misses = Metronome(COMPASS_PERIOD_S), 0
        self._heard_at = self._fixed_at = self._measured_at = -math.inf

    def observe(self, message: Message) -> None:
        """Take odometry, an IMU reading, a fix or an initial pose. A jump of the clock voids all that was known."""
        if isinstance(message, ClockJump):
            self.update()
            self._start_afresh()
            self._intake.complain("clock", "the clock has jumped")
        self._intake.admit(message)

    def update(self) -> None:
        """Fuse what has been observed."""
        for message in self._intake.release():
            match message:
                case Imu():
                    self._feel(message)
                case Odometry():
                    self.odometer.observe(message)
                    if self._now - self.odometer.stamp > PREDICT_PERIOD_S:
                        self._predict()
                case Fix():
                    self._fuse_fix(message)
                case InitialPose():
                    self._predict()
                    self.restart(message.pose, np.diag(message.covariance.diagonal().clip(1e-6, UNKNOWN_M**2)))
        self._predict()

    @property
    def belief(self) -> Belief | None:
        """None until there is odometry and something to start from."""
        if not (self._placed and (odometry := self.odometer.trail.latest)):
            return None
        covariance = (
            self._heading_init.pose_covariance if self._heading_init else self._ekf.covariance[POSE, POSE].copy()
        )
        if not self._is_measured:
            covariance[POSITION, POSITION] *= self._gating.inflation
        return Belief(odometry.stamp, (self._heading_init or self._ekf).pose, covariance, odometry.pose)

    @property
    def doubt(self) -> str:
        """Why the belief deserves less trust than its covariance says."""
        unaided_s = self._now - self._fixed_at
        if self._is_measured or self._heard_at == -math.inf or unaided_s < UNAIDED_S:
            return ""
        return "it has no GNSS fix" if self._now - self._heard_at >= UNAIDED_S else "it has only its wheels to go by"

    @property
    def complaint(self) -> str:
        """Which sensors send nonsense, which the belief has been kept clear of."""
        return self._intake.complaint

    def then(self, stamp: float) -> Pose:
        """Where the base was at `stamp`, seen from where it is at the belief's stamp. There must be odometry."""
        assert self.odometer.trail.latest
        return self.odometer.trail.latest.pose.to(self.odometer.trail.pose_at(stamp))

    def fuse_pose(self, pose: Pose, information: Array) -> None:
        """Fuse a measurement of the pose at the belief's stamp. Its 3×3 information may be singular."""
        if not (self._placed and math.isfinite(sum(pose) + information.sum())):
            return
        if self._heading_init:
            self._place(self._heading_init.pose._replace(yaw=pose.yaw), self._heading_init.pose_covariance)
        believed = self._ekf.pose
        if self._slip.is_spinning(ahead_m := believed.to(pose).x):
            error = ahead_m * np.array((math.cos(believed.yaw), math.sin(believed.yaw), 0.0))
            self.loosen(np.outer(error, error))
        self._ekf.fuse_pose(pose, information)
        self._slip.settle(self._ekf.pose.to(pose).x)
        self._gating.vouch()
        self._measured_at = self._now

    def fuse_heading(self, yaw: float, information: float) -> None:
        self._ekf.fuse_pose(self._ekf.pose._replace(yaw=yaw), np.diag((0.0, 0.0, information)))

    def loosen(self, covariance: Array) -> None:
        """Add a 3×3 covariance to the pose's, so that the next correction goes to it and not to the calibrations."""
        self._ekf.covariance[POSE, POSE] += covariance

    def restart(self, pose: Pose, covariance: Array) -> None:
        """Believe this of the pose at the latest odometry, whatever was believed before."""
        self._frameless, self._fixed_at, self._measured_at = False, self._now, -math.inf
        self._gating.supported_s = math.inf if covariance[0, 0] < MAX_DRIFT_M**2 else 0.0
        self._place(pose, covariance)
        if covariance[2, 2] > UNKNOWN_RAD**2:
            self._heading_init = HeadingInitializer(pose, covariance[POSITION, POSITION], self._drift)

    def shift(self, offset: Array) -> None:
        """Move the position by a few metres, as after a lock on the wrong corner, and doubt it by as much."""
        self._ekf.shift(offset)
        self._slip = Slip()

    @property
    def _now(self) -> float:
        return self.odometer.trail.latest.stamp if self.odometer.trail.latest else -math.inf

    @property
    def _is_measured(self) -> bool:
        """Whether measured poses hold the belief. They outrank GNSS."""
        return self._now - self._measured_at < UNAIDED_S

    def _place(self, pose: Pose, covariance: Array) -> None:
        drift = self._drift.size_m**2 * np.eye(2)
        self._adopt(Gaussian(np.array((*pose, 0.0, 0.0)), block_diag(covariance, drift)))

    def _adopt(self, place: Gaussian) -> None:
        self._ekf.place(place)
        self._placed, self._heading_init, self._yaw = True, None, self._ekf.pose.yaw
        self._slip, self._crab = Slip(), Crab()
        self._gating.start_afresh()

    def _feel(self, imu: Imu) -> None:
        self.odometer.observe(imu)
        # An IMU without a compass may send one orientation for ever.
        if math.isfinite(imu.heading) and imu.heading != self._heading:
            self._compass, self._heading = imu, imu.heading

    def _predict(self) -> None:
        """Bring the filters up to the latest odometry, in one step: more would cost time and gain nothing."""
        if self._now <= self.odometer.stamp or not (motion := self.odometer.advance(self._now)).dt:
            return
        if motion.has_leapt:
            self._intake.complain("wheels", "the odometry has leapt, as when a base restarts")
        before = self._ekf.pose
        self._ekf.predict(motion, self._drift)
        self.on_motion(motion)
        after = self._ekf.pose
        self._gating.reckon(complex(after.x - before.x, after.y - before.y))
        self._slip.roll(motion.step.x)
        self._crab.roll(motion.step.x)
        if self._heading_init:  # it turns with all that the EKF has learned since, from the compass too
            self._heading_init.predict(
                before.to(after)._replace(yaw=wrap(after.yaw - self._yaw)), motion.dt, self._drift
            )
        self._yaw = after.yaw
        if motion.gyro_turn is not None and motion.step == Pose():
            self._ekf.fuse_rest(motion.gyro_turn, motion.dt)
        if not self.odometer.gyro.follows_wheels:
            self._intake.complain("gyro", "the IMU does not turn with the wheels: check its mount")
        elif self._compass and self._compass_beats.due(self._now):
            self._fuse_compass(self._compass)

    def _fuse_compass(self, imu: Imu) -> None:
        self._compass = None
        if self._ekf.fuse_heading(imu.heading - self.then(imu.stamp).yaw):
            self._compass_misses = 0
            return
        self._intake.complain("compass", "the IMU's heading disagrees with the robot's turns")
        self._compass_misses += 1
        self._ekf.knows_compass = self._compass_misses < COMPASS_PATIENCE

    def _fuse_fix(self, fix: Fix) -> None:
        if self._is_measured and 0 <= fix.stamp - self._heard_at < DRIFT_PERIOD_S:
            return
        if self._frameless and not self.datum:
            self.datum, self._placed = Datum(latitude=fix.latitude, longitude=fix.longitude), False
        if not (self.datum and (odometry := self.odometer.trail.latest)):
            return
        position = np.array(self.datum.to_map(fix.latitude, fix.longitude))
        if not np.isfinite(position).all():
            self._intake.complain("fix", "GNSS is ignored: its fixes are on another side of the Earth")
            return
        self._predict()
        noise_m = self._grade(fix, position)
        if not self._placed:
            self._seek(position)
        antenna = self.then(fix.stamp).compose(self._antenna).xy
        innovation, jacobian = self._compare(position, antenna, odometry.twist.v)
        surprise = (self._heading_init or self._ekf).surprise(innovation, jacobian, noise_m**2)
        self._heard_at = self._now

        gating = self._gating
        heading = (
            Heading.UNKNOWN if self._heading_init else Heading.HELD if self._ekf.knows_compass else Heading.RECKONED
        )
        believable = gating.hear(fix.stamp, complex(*position), noise_m, surprise, heading)
        offset_m = math.dist(position, (self._heading_init or self._ekf).pose[:2])
        gating.note_offset(offset_m / math.hypot(self._drift.size_m, noise_m))
        if gating.overrules(offset_m):
            self._give_in(position, offset_m)
            innovation, jacobian = self._compare(position, antenna, odometry.twist.v)
        elif not believable:
            if self._now - self._fixed_at > UNAIDED_S:
                why = "stand still while the wheels turn" if gating.is_stuck else f"are {offset_m:.0f} m off"
                self._intake.complain("fix", f"GNSS is ignored: its fixes {why}")
            return
        self._correct(innovation, jacobian, gating.variance)

    def _correct(self, innovation: Array, jacobian: Array, variance: float) -> None:
        self._fixed_at, before = self._now, self._ekf.pose
        (self._heading_init or self._ekf).correct(innovation, jacobian, variance)
        if self._heading_init:
            if place := self._heading_init.found():
                self._adopt(place)
        elif (angle := self._crab.pulled(before.to(self._ekf.pose).y)) and not self._ekf.knows_compass:
            self._ekf.doubt_heading(angle)

    def _grade(self, fix: Fix, position: Array) -> float:
        """Set the size of the drift by what the receiver claims, and return the noise of this one fix."""
        usual_m, claim_m = self._settings.gnss_drift_m, min(fix.sigma_m, MAX_CLAIM_M) if fix.sigma_m > 0 else 0.0
        size_m = max(usual_m, min(claim_m, MAX_DRIFT_M)) if claim_m else UNCLAIMED_DRIFT * usual_m
        growth = max(0.0, size_m**2 - self._drift.size_m**2) * np.eye(2)
        self._ekf.covariance[ekf.DRIFT, ekf.DRIFT] += growth
        if self._heading_init:
            self._heading_init.covariance[heading_init.DRIFT, heading_init.DRIFT] += growth
        self._drift = self._drift._replace(size_m=size_m)
        return math.hypot(max(FIX_NOISE_M, claim_m), self._multipath_m(position) if len(self._buildings) else 0.0)

    def _multipath_m(self, position: Array) -> float:
        """It may itself have carried a vague belief away from the wall that causes it, so then it reaches further."""
        where, doubt_m = position, MULTIPATH_M
        if self._placed and not self._heading_init:
            where, doubt_m = self._ekf.pose.xy, min(3 * math.sqrt(self._ekf.covariance[0, 0]), MULTIPATH_M)
        reach_m = MULTIPATH_REACH_M + doubt_m
        return MULTIPATH_M * (1 - nearest_m(self._buildings, shapely.points(where), reach_m) / reach_m)

    def _compare(self, position: Array, antenna: Array, speed_mps: float) -> tuple[Array, Array]:
        """The innovation of a fix, and its Jacobian."""
        if self._heading_init:
            expected, jacobian = heading_init.expected_fix(self._heading_init.state, antenna)
        else:
            expected, jacobian = ekf.expected_fix(self._ekf.state, antenna, speed_mps)
        return position - expected, jacobian

    def _give_in(self, position: Array, offset_m: float) -> None:
        """Let go of the position, and of the heading as far as it is to blame."""
        if self._heading_init:
            self._seek(position)
        elif (turn := self._gating.turn) is not None:
            self.restart(Pose.at(position, self._ekf.pose.yaw + turn), np.diag((UNKNOWN_M, UNKNOWN_M, TURNED_RAD)) ** 2)
            self._ekf.recalibrate()
        else:
            self._ekf.release(position, self._drift)
            if not self._ekf.knows_compass:
                self._ekf.doubt_heading(self._gating.veer(offset_m))
            self._gating.start_afresh()

    def _seek(self, position: Array) -> None:
        self.restart(Pose.at(position), np.diag((UNKNOWN_M, UNKNOWN_M, math.pi)) ** 2)
