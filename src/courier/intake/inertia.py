"""An IMU's units and sense, checked against the wheels."""

import math
from dataclasses import replace

from courier.readings import ABSENT, Imu, Odometry

GRAVITY_MPS2 = 9.80665
TELLING_READINGS = 10  # in a row, of gravity as about 1
FRESH_S = 0.5
WILD_RPS = 3.0  # from the wheels' turn rate. No skid explains that
TURNING_RPS, EVIDENCE = 0.05, 0.05  # the wheels' turn rate squared, over time (rad²/s)
MOST_GAIN, LEAST_GAIN = 5.0, -0.5  # wheels that slip bring it toward zero, and the gyro is then the right one


class Inertia:
    def __init__(self, findings: dict[str, str]) -> None:
        self._findings = findings
        self._readings_in_g = 0
        self._stamp = self._wheels_squared = self._gyro_by_wheels = 0.0

    def admit(self, imu: Imu, odometry: Odometry | None) -> Imu:
        elapsed_s, self._stamp = min(max(imu.stamp - self._stamp, 0.0), 0.1), imu.stamp
        is_wild = False
        if odometry and abs(imu.stamp - odometry.stamp) < FRESH_S:
            self._weigh_gyro(imu.rate[2], odometry.twist.w, elapsed_s)
            is_wild = abs(imu.rate[2] - odometry.twist.w) > WILD_RPS + abs(odometry.twist.w)
            # In motion, an IMU that takes gravity out may read about 1 too, but not upward.
            self._weigh_gravity(math.hypot(*imu.acceleration) if odometry.twist.is_still else imu.acceleration[2])
        if "accelerometer" in self._findings:
            x, y, z = (GRAVITY_MPS2 * part for part in imu.acceleration)
            imu = replace(imu, acceleration=(x, y, z))
        return replace(imu, rate=ABSENT, heading=math.nan) if is_wild or "gyro" in self._findings else imu

    def _weigh_gravity(self, force: float) -> None:
        self._readings_in_g = (self._readings_in_g + 1) * (0.85 < force < 1.15)
        if self._readings_in_g >= TELLING_READINGS:
            self._findings["accelerometer"] = "the accelerometer reports g instead of m/s², so it is converted"
        elif force > GRAVITY_MPS2 / 2:
            self._findings.pop("accelerometer", None)

    def _weigh_gyro(self, gyro_rps: float, wheels_rps: float, elapsed_s: float) -> None:
        if abs(wheels_rps) < TURNING_RPS or not math.isfinite(gyro_rps):
            return
        self._wheels_squared += wheels_rps * wheels_rps * elapsed_s
        self._gyro_by_wheels += gyro_rps * wheels_rps * elapsed_s
        gain = self._gyro_by_wheels / max(self._wheels_squared, EVIDENCE)
        if abs(gain) > MOST_GAIN:
            self._findings["gyro"] = "the gyro turns far more than the wheels, as if in degrees, so it is left out"
        elif gain < LEAST_GAIN:
            self._findings["gyro"] = "the gyro turns against the wheels, so it is left out"
        else:
            self._findings.pop("gyro", None)
