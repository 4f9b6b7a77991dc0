"""An IMU's units and sense, checked against gravity and the wheels."""

import math
from dataclasses import replace

from courier.autonomy.intake.faults import Fault, Faults
from courier.core.readings import ABSENT, Imu, Odometry

GRAVITY_MPS2, GRAVITY_TOLERANCE = 9.80665, 0.2
WEIGHTLESS = 0.5  # an accelerometer that reads less shows no gravity, in m/s² or in g
TELLING_READINGS = 10  # in a row, of gravity as about 1
LASTING_S = 1.0  # longer than a jolt
FRESH_S = 0.5
WILD_RPS = 3.0  # from the wheels' turn rate. No skid explains that
TURNING_RPS, EVIDENCE = 0.05, 0.05  # the wheels' turn rate squared, over time (rad²/s)
MOST_GAIN, LEAST_GAIN = 5.0, -0.5  # wheels that slip bring it toward zero, and the gyro is then the right one

IN_G = Fault("the acceleration is in g, not in m/s², so it is converted", "Let the driver multiply it by 9.81")
OTHER_UNITS = Fault("gravity does not read 9.81, so the acceleration is not in m/s²", "Let the driver give m/s²")
NO_GRAVITY = Fault(
    "the acceleration is absent or has gravity taken out, so the gate cannot see the robot tip",
    "Let the driver publish the raw acceleration, +9.81 m/s² upward at rest",
)
NEVER_UPRIGHT = Fault("gravity has never pointed the way that the IMU's mount says", "`courier doctor` finds the mount")
IN_DEGREES = Fault(
    "the gyro turns far more than the wheels, as if in degrees, so it is left out",
    "Let the driver multiply the rates by π/180, to give rad/s",
)
REVERSED = Fault(
    "the gyro turns against the wheels, as if its sign or theirs were reversed, so it is left out",
    "Let the driver count a left turn as positive about the upward axis",
)


class Inertia:
    def __init__(self, faults: Faults) -> None:
        self._faults = faults
        self._readings_in_g, self._is_in_g, self._was_upright = 0, False, False
        self._stamp = self._wheels_squared = self._gyro_by_wheels = 0.0

    def admit(self, imu: Imu, odometry: Odometry | None) -> Imu:
        elapsed_s, self._stamp = min(max(imu.stamp - self._stamp, 0.0), 0.1), imu.stamp
        is_wild = is_still = False
        if odometry and abs(imu.stamp - odometry.stamp) < FRESH_S:
            self._weigh_gyro(imu.rate[2], odometry.twist.w, elapsed_s)
            is_wild = abs(imu.rate[2] - odometry.twist.w) > WILD_RPS + abs(odometry.twist.w)
            is_still = odometry.twist.is_still
        self._weigh_gravity(imu, is_still)
        if self._is_in_g:
            x, y, z = (GRAVITY_MPS2 * part for part in imu.acceleration)
            imu = replace(imu, acceleration=(x, y, z))
        is_wrong = is_wild or "imu.rate_units" in self._faults or "imu.rate_sign" in self._faults
        return replace(imu, rate=ABSENT, heading=math.nan) if is_wrong else imu

    def _weigh_gravity(self, imu: Imu, is_still: bool) -> None:
        size, upward = math.hypot(*imu.acceleration), imu.acceleration[2]
        force = (
            size if is_still else upward
        )  # in motion, an IMU that takes gravity out may read about 1, but not upward
        self._readings_in_g = (self._readings_in_g + 1) * (0.85 < force < 1.15)
        self._is_in_g = self._readings_in_g >= TELLING_READINGS or (self._is_in_g and not force > GRAVITY_MPS2 / 2)
        has_gravity = size > WEIGHTLESS
        self._was_upright |= has_gravity and upward > size * math.cos(math.pi / 4)
        is_askew = has_gravity and not self._was_upright
        is_off = has_gravity and abs(size / GRAVITY_MPS2 - 1) > GRAVITY_TOLERANCE
        if self._is_in_g:
            self._faults.note("imu.acceleration_units", IN_G)
        else:
            self._faults.note("imu.acceleration_units", OTHER_UNITS if is_off else None, imu.stamp, LASTING_S)
        self._faults.note("imu.no_gravity", None if has_gravity else NO_GRAVITY, imu.stamp, LASTING_S)
        self._faults.note("imu.axes", NEVER_UPRIGHT if is_askew else None, imu.stamp, LASTING_S)

    def _weigh_gyro(self, gyro_rps: float, wheels_rps: float, elapsed_s: float) -> None:
        if not (abs(wheels_rps) >= TURNING_RPS and math.isfinite(gyro_rps + wheels_rps)):
            return
        self._wheels_squared += wheels_rps * wheels_rps * elapsed_s
        self._gyro_by_wheels += gyro_rps * wheels_rps * elapsed_s
        gain = self._gyro_by_wheels / max(self._wheels_squared, EVIDENCE)
        self._faults.note("imu.rate_units", IN_DEGREES if abs(gain) > MOST_GAIN else None)
        self._faults.note("imu.rate_sign", REVERSED if -MOST_GAIN <= gain < LEAST_GAIN else None)
