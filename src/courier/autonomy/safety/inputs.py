"""What the gate has heard, and whether each input is still alive, on time and valid."""

import math

import numpy as np

from courier.autonomy.command_source import CLOCK_SKEW_S
from courier.autonomy.ground.flattening import flattened
from courier.autonomy.ground.height_map import HeightMapper
from courier.autonomy.ground.incline import GRAVITY_MPS2, Incline
from courier.autonomy.intake.intake import Intake
from courier.autonomy.intake.scan_checks import MIN_INFORMATIVE_SHARE
from courier.autonomy.safety.allowances import sensor_timeouts_s
from courier.autonomy.safety.strays import Strays
from courier.core.geometry import Twist
from courier.core.messages import STILL
from courier.core.motion.history import Trail
from courier.core.profile import Profile
from courier.core.readings import Cloud, DepthImage, Imu, LidarCloud, Message, Odometry, Scan
from courier.core.settings import SafetySettings
from courier.core.visibility import View

BLINDING_RAD, BLINDED_S = math.radians(45), 10.0  # after that, the robot may leave by the way that it still sees
TILT_FILTER_S = 0.1
SKIDDING_RPS = 0.3  # far above a gyro's bias
ROLLING_MPS = 0.1  # from a lower speed, a stop ends where the robot is
LEAST_GRAVITY_MPS2 = 4.9  # an IMU that reads less has taken gravity out, or left the field empty, and shows no tilt


class _Lidar:
    """The latest good scan of one lidar, and whether a part of it has just gone dark."""

    def __init__(self, profile: Profile) -> None:
        self.view: View | None = None
        self.strays = Strays(profile.body.turning_radius_m)
        self._usual_dark_rad, self.blinded_at = math.tau, math.inf

    def take(self, view: View, now: float) -> None:
        self.view = view
        if view.widest_dark_rad < self._usual_dark_rad + BLINDING_RAD or now > self.blinded_at + BLINDED_S:
            self._usual_dark_rad, self.blinded_at = view.widest_dark_rad, math.inf
        else:
            self.blinded_at = min(self.blinded_at, now)


class Senses:
    """The latest good readings. A bad reading counts as none, so it ends in the same stop as silence."""

    def __init__(self, profile: Profile, settings: SafetySettings) -> None:
        self._mount, self.intake = profile.lidar, Intake(profile, merges_scans=False)
        self._timeouts_s = sensor_timeouts_s(profile, settings)
        self._stamps = dict.fromkeys(("imu", "depth", *self._timeouts_s), -math.inf)
        self._moving_mps = min(0.1, profile.limits.speed_mps / 8)  # at which a reading cannot stay the same
        self._faults: dict[str, str] = {}
        self._gravity, self._has_accelerometer = (0.0, 0.0, GRAVITY_MPS2), False
        # Any but the main one is "scan FRAME", here and among the stamps.
        self._lidars = {name: _Lidar(profile) for name in self._timeouts_s if name.startswith("scan")}
        self._last_depths = np.empty((0, 3))
        self.moving_at = -math.inf  # when the wheels last turned
        self.turning_at = -math.inf  # and the body, which may skid on after them
        self.trail, self._profile, self._incline = Trail(), profile, Incline()
        self.ground = HeightMapper(profile) if profile.sees_the_ground else None

    def observe(self, raw: Message, now: float) -> None:
        is_flattened = isinstance(raw, Scan) and self._mount.is_3d and f"scan {raw.frame}" not in self._timeouts_s
        if not is_flattened:  # perception made that, and the gate makes its own
            self._observe(raw, now)

    def _observe(self, raw: Message, now: float) -> None:
        match reading := self.intake.admit(raw, now):
            case None if isinstance(raw, DepthImage):
                self._faults["depth"] = "not calibrated"
            case Cloud():
                if is_lidar := isinstance(reading, LidarCloud):
                    self._observe(flattened(reading, self._profile), now)
                is_good = (
                    self._stamps["scan"] == reading.stamp
                    if is_lidar
                    else self._accept("depth", reading.stamp, now, self._depth_fault(reading))
                )
                if is_good and self.ground and self.trail.latest:
                    self.ground.update(reading, self.trail.pose_at(reading.stamp), self._incline.at(reading.stamp))
            case None if isinstance(raw, Odometry):
                self._faults["odometry"] = "at odds with itself"
            case None if isinstance(raw, Scan) and self.intake.lidars.refusal:
                self._faults[self._lidar_of(raw)] = self.intake.lidars.refusal
            case Scan():
                sensor, view = self._lidar_of(reading), View(reading, self._mount)
                fault = "garbage" if view.informative_share < MIN_INFORMATIVE_SHARE else ""
                if self._accept(sensor, view.stamp, now, fault):
                    self._lidars[sensor].take(view, now)
                    if self.trail.latest:
                        self._lidars[sensor].strays.remove(view, pose := self.trail.pose_at(view.stamp))
                        if self.ground and sensor == "scan":
                            self.ground.release(view, pose)
            case Odometry():
                if self._accept("odometry", reading.stamp, now, self._odometry_fault(reading)):
                    self.trail.add(reading)
                    self.moving_at = self.moving_at if reading.twist.is_still else now
            case Imu():
                elapsed_s = reading.stamp - self._stamps["imu"]
                accepted = self._accept("imu", reading.stamp, now, self._imu_fault(reading))
                if accepted:
                    self._incline.update(reading, self.twist)
                    self.turning_at = now if abs(reading.rate[2]) > SKIDDING_RPS else self.turning_at
                if accepted and math.hypot(*reading.acceleration) > LEAST_GRAVITY_MPS2:
                    (x, y, z), (ax, ay, az) = self._gravity, reading.acceleration
                    share = min(0.5, elapsed_s / TILT_FILTER_S)
                    self._gravity = x + share * (ax - x), y + share * (ay - y), z + share * (az - z)

    def _lidar_of(self, scan: Scan) -> str:
        """A lidar that has once been heard is missed from then on, as is one that the profile names."""
        sensor = "scan" if scan.frame == self.intake.lidars.main else f"scan {scan.frame}"
        if sensor not in self._lidars:
            self._lidars[sensor], self._stamps[sensor] = _Lidar(self._profile), -math.inf
            self._timeouts_s[sensor] = self._timeouts_s["scan"]
        return sensor

    def views(self, now: float) -> list[View]:
        """Of each lidar that works, the main one first."""
        return [lidar.view for name, lidar in self._lidars.items() if lidar.view and not self._is_silent(name, now)]

    def is_blinded(self, now: float) -> bool:
        """Whether a part of a lidar has just gone dark. Someone may be leaning on it, or the robot sliding."""
        return any(each.blinded_at < math.inf and not self._is_silent(name, now) for name, each in self._lidars.items())

    def _accept(self, sensor: str, stamp: float, now: float, fault: str) -> bool:
        if not stamp <= now + CLOCK_SKEW_S:
            fault = "stamped in the future"
        elif stamp <= self._stamps[sensor]:
            fault = "frozen"
        elif stamp < now - self._timeouts_s.get(sensor, math.inf):
            fault = "late"
        self._faults[sensor] = fault
        if not fault:
            self._stamps[sensor] = stamp
        return not fault

    def _odometry_fault(self, odometry: Odometry) -> str:
        if not math.isfinite(sum(odometry.pose) + sum(odometry.twist)):
            return "garbage"
        latest = self.trail.latest
        return "frozen" if latest and latest.pose == odometry.pose and abs(odometry.twist.v) > self._moving_mps else ""

    def _depth_fault(self, cloud: Cloud) -> str:
        """A frame with nothing in it is no fault: it shows no ground, and that stops the robot as a drop does."""
        last, self._last_depths = self._last_depths, cloud.points
        is_same = len(last) > 0 and np.array_equal(last, cloud.points)
        has_moved = (
            self._faults.get("depth") == "frozen" or abs(self.twist.v) > self._moving_mps
        )  # or it would creep on
        return "frozen" if is_same and has_moved else ""

    def _imu_fault(self, imu: Imu) -> str:
        """A gyro alone will do, but an accelerometer that has once worked must go on working."""
        has_force = math.isfinite(sum(imu.acceleration))
        self._has_accelerometer |= has_force
        return "" if has_force or (math.isfinite(imu.rate[2]) and not self._has_accelerometer) else "garbage"

    def failure(self, now: float, *kinds: str) -> tuple[str, str] | None:
        """The first sensor, of these kinds or of any, that has given nothing good in time, and what is wrong."""
        for sensor in self._timeouts_s:
            if self._is_silent(sensor, now):
                kind, _, frame = sensor.partition(" ")
                if kind in kinds or not kinds:
                    return kind, (self._faults.get(sensor) or "silent") + f", from the lidar '{frame[:60]}'" * bool(
                        frame
                    )
        return None

    def ground_failure(self, now: float) -> tuple[str, str] | None:
        """That of the sensor that watches the ground ahead."""
        is_lidars = self._mount.is_3d and self._is_silent("scan", now)
        return self.failure(now, "scan" if is_lidars else "depth")

    def _is_silent(self, sensor: str, now: float) -> bool:
        return now - self._stamps[sensor] > self._timeouts_s[sensor]

    @property
    def twist(self) -> Twist:
        return latest.twist if (latest := self.trail.latest) else STILL

    def descent(self, forward: bool) -> float:
        """The slope down, as fall over run, on which a stop that way would end."""
        rise = self._incline.rise
        if not (forward and self.ground) or self.twist.v < ROLLING_MPS:
            return max(-rise if forward else rise, 0.0)
        return max(self.ground.descent, -max(rise, self._incline.pitch), 0.0)  # `rise` lags at the foot of a ramp

    @property
    def tilt_deg(self) -> float:
        x, y, z = self._gravity
        return math.degrees(math.atan2(math.hypot(x, y), z))
