"""What the base and its sensors report. Stamps are in seconds; conventions follow the matching ROS messages."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from courier.core.geometry import Array, Pose, Twist
from courier.core.profile import Mount

ABSENT = (math.nan,) * 3  # a vector that an IMU does not give


@dataclass(frozen=True)
class Message:
    """Anything that passes between the base and the stages. Each subclass has one topic."""

    stamp: float


@dataclass(frozen=True)
class Odometry(Message):
    """The wheels' own account of the motion, in the continuous odom frame."""

    pose: Pose
    twist: Twist


@dataclass(frozen=True)
class Imu(Message):
    """Turn rate (rad/s) and specific force (m/s², +g upward at rest) about the x, y and z axes of the base.

    `heading` is the yaw of the base by the IMU's own account, which may be magnetic or arbitrary.
    Whatever the IMU does not give is NaN.
    """

    rate: tuple[float, float, float]
    acceleration: tuple[float, float, float]
    heading: float = math.nan


@dataclass(frozen=True)
class Fix(Message):
    """A GNSS position in degrees. `sigma_m` is the receiver's claim for each axis: NaN if none, −1 if nonsense."""

    latitude: float
    longitude: float
    sigma_m: float
    valid: bool = True


@dataclass(frozen=True)
class Scan(Message):
    """One lidar sweep. +inf is no return, −inf is too close, and NaN or out of range is no information."""

    angle_min: float
    angle_step: float
    range_min: float
    range_max: float
    ranges: Array
    beam_s: float = 0.0  # from one beam to the next
    frame: str = ""
    mount: Mount | None = None  # of that frame, if tf gives one

    @cached_property
    def known_ranges(self) -> Array:
        """The ranges with a too-close return at `range_min`, and NaN for every beam that tells nothing."""
        ranges = self.ranges.astype(float)
        measured = (ranges > 0) & (ranges >= self.range_min) & (ranges <= self.range_max)
        known = np.where(measured | (ranges == np.inf), ranges, np.nan)
        known[ranges == -np.inf] = self.range_min
        return known

    @property
    def angles(self) -> Array:
        return self.angle_min + self.angle_step * np.arange(len(self.ranges))

    @property
    def is_a_fan(self) -> bool:
        """Whether the header makes sense."""
        return math.isfinite(self.angle_min) and 0 < abs(self.angle_step) < math.pi and len(self.ranges) > 1


@dataclass(frozen=True)
class Image(Message):
    """A camera frame: (height, width, 3) RGB bytes."""

    pixels: Array


@dataclass(frozen=True)
class CameraInfo(Message):
    """The calibration of the camera: its 3×3 pinhole matrix, and OpenCV's coefficients of distortion."""

    width_px: int
    height_px: int
    matrix: Array
    distortion: Array


@dataclass(frozen=True)
class DepthInfo(CameraInfo):
    """The calibration of the depth camera."""


@dataclass(frozen=True)
class DepthImage(Message):
    """A rectified depth frame: (height, width) metres along the optical axis, with 0 or NaN for no return."""

    depths_m: Array


@dataclass(frozen=True)
class Cloud(Message):
    """(N, 3) points in the sensor's `frame`. The intake puts them in the base frame."""

    points: Array
    frame: str = ""


@dataclass(frozen=True)
class DepthCloud(Cloud):
    """From the depth camera."""


@dataclass(frozen=True)
class LidarCloud(Cloud):
    """One turn of a 3D lidar."""


DEPTH = (DepthInfo, DepthImage, DepthCloud)
CLOUDS = (*DEPTH, LidarCloud)  # all that the intake makes a `Cloud` of


@dataclass(frozen=True)
class Bumper(Message):
    """Whether something presses the bumper."""

    pressed: bool


@dataclass(frozen=True)
class Battery(Message):
    """State of charge from 0 to 1, and the present draw."""

    charge: float
    voltage: float
    power_w: float


@dataclass(frozen=True)
class Joy(Message):
    """A joystick: axes from −1 to 1, with forward and left positive, and buttons that are nonzero while pressed."""

    axes: tuple[float, ...]
    buttons: tuple[int, ...]


@dataclass(frozen=True)
class Estop(Message):
    """An emergency stop button. It latches the gate, which cannot be reset until every `source` has let go."""

    pressed: bool
    source: str = ""


@dataclass(frozen=True)
class StopRequest(Message):
    """An emergency stop that nobody goes on holding, as from the console. It cannot release a button."""


@dataclass(frozen=True)
class BaseStop(Message):
    """The base's own report that its hardware stop is engaged."""

    engaged: bool


@dataclass(frozen=True)
class Supervisor(Message):
    """A sign of life from whoever watches the robot."""


@dataclass(frozen=True)
class Ground(Message):
    """The friction coefficient that an operator or a weather service declares. The robot cannot sense it."""

    friction: float


@dataclass(frozen=True)
class Visibility(Message):
    """How far a lidar can be trusted to see in this weather, as declared. A scan does not show it."""

    range_m: float


@dataclass(frozen=True)
class Illuminance(Message):
    """How light it is outdoors, from a sensor or a weather service."""

    lux: float
