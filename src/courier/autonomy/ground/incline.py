"""The slope that the robot stands on, from gravity and the gyro."""

import math

from courier.core.geometry import Twist
from courier.core.readings import Imu

GRAVITY_MPS2 = 9.81
SETTLING_S, BIAS_S = 1.0, 8.0  # how soon gravity corrects the slope, and the gyro's bias
LONGEST_S = 0.2  # between two readings


class Incline:
    """A complementary filter. The wheels say how much of the accelerometer's reading is the robot's own doing."""

    def __init__(self) -> None:
        self._gradient = self._bias = 0j  # x is the real part
        self._stamp, self._speed_mps, self._heard_s = math.nan, 0.0, 0.0

    @property
    def gradient(self) -> tuple[float, float]:
        """How far the ground rises for each metre ahead, and to the left. With no accelerometer it is level."""
        return self._gradient.real, self._gradient.imag

    def update(self, imu: Imu, twist: Twist) -> None:
        elapsed_s, gained_mps = imu.stamp - self._stamp, twist.v - self._speed_mps
        self._stamp, self._speed_mps = imu.stamp, twist.v
        if not (0 < elapsed_s < LONGEST_S and math.hypot(*imu.acceleration) > GRAVITY_MPS2 / 2):
            return
        roll_rps, pitch_rps, _ = (rate if math.isfinite(rate) else 0.0 for rate in imu.rate)
        self._gradient += elapsed_s * (complex(-pitch_rps, roll_rps) - 1j * twist.w * self._gradient - self._bias)
        felt = complex(*imu.acceleration[:2]) - complex(gained_mps / elapsed_s, twist.v * twist.w)
        self._heard_s += elapsed_s
        correction = (felt / GRAVITY_MPS2 - self._gradient) * elapsed_s / min(self._heard_s, SETTLING_S)
        self._gradient += correction
        self._bias -= correction / BIAS_S * (self._heard_s > SETTLING_S)
