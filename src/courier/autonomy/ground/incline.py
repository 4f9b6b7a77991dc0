"""The slope that the robot stands on, from gravity and the gyro."""

import math
from collections import deque
from typing import NamedTuple

from courier.core.geometry import Twist
from courier.core.readings import Imu

GRAVITY_MPS2 = 9.81
SETTLING_S, BIAS_S = 1.0, 8.0  # how soon gravity corrects the slope, and the gyro's bias
JOLT_M, LEAST_MPS = 0.8, 0.3  # a lean that lasts for a shorter way is no slope. At rest, time counts as this speed
LONGEST_S, KEPT = 0.2, 40  # between two readings, and how many it keeps


class Lean(NamedTuple):
    """Gradients in the base frame: the rise for each metre ahead, and to the left."""

    body: tuple[float, float] = (0.0, 0.0)
    ground: tuple[float, float] = (0.0, 0.0)  # which the body's follows, but for its jolts


class Incline:
    """A complementary filter. The wheels say how much of the accelerometer's reading is the robot's own doing."""

    def __init__(self) -> None:
        self._gradient = self._ground = self._bias = 0j  # x is the real part
        self._stamp, self._speed_mps, self._heard_s = math.nan, 0.0, 0.0
        self._lately = deque[tuple[float, complex, complex]](maxlen=KEPT)

    @property
    def rise(self) -> float:
        """Of the ground, for each metre ahead. With no accelerometer it is level."""
        return self._ground.real

    @property
    def pitch(self) -> float:
        """The same of the body, with its jolts."""
        return self._gradient.real

    def at(self, stamp: float) -> Lean:
        """A moment ago. Over a lip the robot pitches by degrees between two readings."""
        _, body, ground = min(self._lately, key=lambda entry: abs(entry[0] - stamp), default=(0.0, 0j, 0j))
        return Lean((body.real, body.imag), (ground.real, ground.imag))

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
        self._ground -= 1j * twist.w * elapsed_s * self._ground
        rolled_m = max(abs(twist.v), LEAST_MPS) * elapsed_s
        self._ground += (self._gradient - self._ground) * min(
            rolled_m / JOLT_M + elapsed_s / self._heard_s * (self._heard_s < SETTLING_S), 1.0
        )
        self._lately.append((imu.stamp, self._gradient, self._ground))
