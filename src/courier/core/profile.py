"""The robot profile: one YAML file that describes a base and its sensors."""

import math
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

import numpy as np
from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveFloat, model_validator

from courier.core.body import Body
from courier.core.files import Frozen, Stored, overlay, read_yaml, shipped_or_path, validate
from courier.core.geometry import Array, Pose

Vector = tuple[float, float, float]
Smoothness = Literal["excellent", "good", "intermediate", "bad", "very_bad", "horrible", "very_horrible", "impassable"]
SMOOTHNESS = get_args(Smoothness)  # OpenStreetMap's scale, best first
MAX_LIDARS = 8
BEHIND_M = 0.3
MAX_MASK_DEG = 20.0  # a wider one could hide a person at the bumper
SAME_M, SAME_DEG = 0.01, 0.5  # two mounts that differ by less
SHADOW = "shadow"  # the namespace, inside the robot's, of a stack that only watches


class Limits(Frozen):
    speed_mps: float = Field(gt=0, le=3)
    reverse_mps: float = Field(ge=0, le=3)
    turn_rate_rps: float = Field(gt=0, le=10)
    acceleration_mps2: PositiveFloat
    deceleration_mps2: PositiveFloat
    turn_acceleration_rps2: PositiveFloat


class Envelope(Frozen):
    """The worst case that the safety gate allows for."""

    braking_mps2: PositiveFloat
    min_friction: PositiveFloat
    max_delay_s: float = Field(ge=0, le=1)
    margin_m: float = Field(ge=0, le=1)
    watchdog_s: float | None = Field(gt=0, le=10)  # None: the base keeps its last command for ever

    @property
    def coasting_s(self) -> float:
        """How long the base obeys its last command."""
        return self.watchdog_s or math.inf


class Terrain(Frozen):
    """The worst ground that it can take. It avoids what the map says is worse, and what it sees is."""

    step_m: float = Field(default=0.03, ge=0, le=0.5)  # a lowered kerb
    slope_deg: float = Field(default=4.8, ge=0, le=45)  # a wheelchair ramp, of 1 in 12
    smoothness: Smoothness = "intermediate"  # as a wheelchair needs


class Mount(Frozen):
    """Where a sensor sits in `base_link`."""

    frame: str
    x_m: float = 0.0
    y_m: float = 0.0
    z_m: float = 0.0
    yaw_deg: float = 0.0
    upside_down: bool = False

    @property
    def position(self) -> Vector:
        return self.x_m, self.y_m, self.z_m

    @property
    def pose(self) -> Pose:
        return Pose(self.x_m, self.y_m, math.radians(self.yaw_deg))

    @property
    def angles(self) -> Vector:
        """Roll, pitch and yaw in radians, about the base's fixed x, y and z axes in that order, as in a URDF."""
        return math.pi * self.upside_down, 0.0, math.radians(self.yaw_deg)

    @property
    def rotation(self) -> tuple[Vector, ...]:
        """The rows of the matrix that turns the sensor's axes into the base's."""
        return _rotation(*self.angles)

    def to_base(self, vector: Vector) -> Vector:
        return _turned(self.rotation, vector)

    def from_base(self, vector: Vector) -> Vector:
        return _turned(zip(*self.rotation, strict=True), vector)

    def is_near(self, other: "Mount") -> bool:
        """Whether they are the same for a planar robot, to which height does not matter."""
        turns = (abs(math.remainder(a - b, math.tau)) for a, b in zip(self.angles, other.angles, strict=True))
        return self.pose.distance(other.pose) < SAME_M and max(turns) < math.radians(SAME_DEG)


class TiltedMount(Mount):
    """A sensor that may lie any way. One on its side, with its y axis up, has a roll of 90°."""

    roll_deg: float = 0.0
    pitch_deg: float = 0.0

    @property
    def angles(self) -> Vector:
        roll, _, yaw = super().angles
        return roll + math.radians(self.roll_deg), math.radians(self.pitch_deg), yaw


@cache
def _rotation(roll: float, pitch: float, yaw: float) -> tuple[Vector, ...]:
    (cr, sr), (cp, sp), (cy, sy) = ((math.cos(angle), math.sin(angle)) for angle in (roll, pitch, yaw))
    return (
        (cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr),
        (sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr),
        (-sp, cp * sr, cp * cr),
    )


def _turned(rows: Iterable[Vector], vector: Vector) -> Vector:
    """Zeros of the matrix are skipped, so that an axis that reads NaN spoils no other."""
    x, y, z = (sum(a * b for a, b in zip(row, vector, strict=True) if abs(a) > 1e-12) for row in rows)
    return x, y, z


class Lidar(Mount):
    beams: int = Field(ge=8, le=10_000)
    field_of_view_deg: float = Field(gt=0, le=360)
    rate_hz: float = Field(ge=2, le=40)
    range_min_m: NonNegativeFloat
    range_max_m: float = Field(gt=0, le=1000)
    latency_s: float = Field(default=0.0, ge=0, le=1)  # how old a scan's stamp may be when it arrives
    zero_is_no_return: bool = False  # as some cheap lidars report open space. Otherwise 0 tells nothing
    far_is_no_return: bool = False  # likewise for a finite range beyond the scan's own maximum
    nan_is_no_return: bool = False  # likewise
    stamped: Literal["first", "last", "auto"] = "auto"  # the beam whose time the driver gives
    masked_deg: tuple[tuple[float, float], ...] = Field(default=(), max_length=16)  # from and to, in the scan's angles
    rings: int = Field(default=1, ge=1, le=256)  # with more than one it is a 3D lidar, and sends a point cloud
    elevations_deg: tuple[float, float] = (0.0, 0.0)  # of its lowest and highest rings

    @model_validator(mode="after")
    def _sees_something(self) -> Self:
        if self.range_min_m >= self.range_max_m:
            raise ValueError("range_min_m must be less than range_max_m")
        if self.is_3d != (-90 <= self.elevations_deg[0] < self.elevations_deg[1] <= 90):
            raise ValueError("a 3D lidar needs both rings and elevations_deg, as [lowest, highest]")
        if self.widest_mask_deg > MAX_MASK_DEG:
            raise ValueError(f"each of masked_deg goes anticlockwise, and spans at most {MAX_MASK_DEG:g}°")
        return self

    @property
    def is_3d(self) -> bool:
        return self.rings > 1

    @property
    def plane_m(self) -> float:
        """The height of what its scans show. A 3D lidar's show what stands on the ground."""
        return min(self.z_m, 0.3) if self.is_3d else self.z_m

    @property
    def widest_mask_deg(self) -> float:
        return max(((end - start) % 360 for start, end in self.masked_deg), default=0.0)

    def faces(self, x_m: float, y_m: float) -> bool:
        """Whether a point of the base frame is in its field of view."""
        bearing_deg = math.degrees(math.atan2(y_m - self.y_m, x_m - self.x_m)) - self.yaw_deg
        return abs(math.remainder(bearing_deg, 360)) <= self.field_of_view_deg / 2

    def is_masked(self, angles_rad: Array) -> Array:
        starts, ends = np.reshape(self.masked_deg, (-1, 2)).T
        return ((np.degrees(angles_rad)[:, None] - starts) % 360 <= (ends - starts) % 360).any(axis=1)


class Wheels(Frozen):
    """How the base's odometry arrives. The IMU is taken to be no slower and no later."""

    rate_hz: float = Field(default=40.0, ge=2, le=1000)
    latency_s: float = Field(default=0.0, ge=0, le=1)


class Gnss(Mount):
    rate_hz: float = Field(gt=0, le=40)


class Camera(TiltedMount):
    width_px: int = Field(ge=16, le=1920)
    height_px: int = Field(ge=16, le=1080)
    field_of_view_deg: float = Field(gt=10, lt=170)
    rate_hz: float = Field(gt=0, le=40)


class Depth(Camera):
    """A depth camera. Its pixels are the simulator's: a real one may send any number."""

    z_m: float = Field(gt=0.05, le=3)
    vertical_view_deg: float = Field(gt=10, lt=170)
    range_min_m: NonNegativeFloat
    range_max_m: float = Field(gt=0, le=100)
    rate_hz: float = Field(ge=2, le=40)
    latency_s: float = Field(default=0.0, ge=0, le=1)
    sends: Literal["image", "points"] = "image"

    @property
    def optical_frame(self) -> str:
        return f"{self.frame}_optical"

    @model_validator(mode="after")
    def _sees_the_ground(self) -> Self:
        if self.range_min_m >= self.range_max_m:
            raise ValueError("range_min_m must be less than range_max_m")
        if not 15 <= self.pitch_deg + self.vertical_view_deg / 2 < 90:
            raise ValueError("its lowest row must look 15° to 90° down: a positive pitch_deg tilts it down")
        return self


def _ros_name(name: str) -> str:
    if not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII) or len(name) > 100:
        raise ValueError("a ROS name has up to 100 letters, digits, _ and /, and no part of it starts with a digit")
    return name


def _namespace(name: str) -> str:
    return name.strip("/") and _ros_name(name.strip("/"))


Name = Annotated[str, AfterValidator(_ros_name)]


class OtherLidar(Lidar):
    """A further planar lidar, on a topic of its own."""

    topic: Name

    @model_validator(mode="after")
    def _is_planar(self) -> Self:
        if self.is_3d:
            raise ValueError("only the main lidar may be a 3D one")
        return self


class Topics(Frozen):
    """The base's topics. A name is inside the namespace unless it starts with a slash."""

    cmd_vel: Name = "cmd_vel"
    muxed_cmd_vel: Name | None = None  # what a multiplexer in the base passes on, whoever drives
    odom: Name = "odom"
    scan: Name = "scan"
    imu: Name = "imu/data"
    fix: Name = "fix"
    image: Name = "camera/image_raw"
    camera_info: Name = "camera/camera_info"
    points: Name = "points"  # of a 3D lidar. The stack then publishes `scan` itself
    depth_image: Name = "depth/image_rect_raw"
    depth_info: Name = "depth/camera_info"
    depth_points: Name = "depth/points"
    battery: Name = "battery_state"
    bumper: Name = "bumper"
    base_stop: Name = "base_stop"
    tf: Name = "tf"
    tf_static: Name = "tf_static"


class FrameNames(Frozen):
    odom: str = Field(default="odom", min_length=1)
    base: str = Field(default="base_link", min_length=1)


class StopFlag(Frozen):
    """Where a message on `topics.base_stop` says that the base's own stop is engaged."""

    type: str = Field(default="std_msgs/msg/Bool", pattern=r"^[a-z]\w*/msg/[A-Z]\w*$")
    field: str = "data"
    stopped_when: bool = True


class Ros(Frozen):
    """How the base speaks ROS."""

    namespace: Annotated[str, AfterValidator(_namespace)] = ""
    command_type: Literal["TwistStamped", "Twist"] = "TwistStamped"
    topics: Topics = Topics()
    frames: FrameNames = FrameNames()
    base_stop: StopFlag = StopFlag()
    battery_full: PositiveFloat = 1.0  # what `BatteryState.percentage` reads at full charge
    mounts_from_tf: bool = True  # on a robot, `tf_static` outranks the mounts in the profile
    shadow: bool = False  # someone else drives, so all that the stack says stays in a namespace of its own

    @property
    def stack_namespace(self) -> str:
        """Of our nodes, without a leading slash."""
        return "/".join(filter(None, (self.namespace, SHADOW * self.shadow)))

    def node(self, name: str) -> str:
        """The full name of one of our nodes."""
        return "/".join(("", *filter(None, (self.stack_namespace, name))))

    def absolute(self, topic: str) -> str:
        """The full name of one of the base's topics."""
        return topic if topic.startswith("/") else "/".join(("", *filter(None, (self.namespace, topic))))


class Profile(Stored):
    name: str
    body: Body
    limits: Limits
    envelope: Envelope
    lidar: Lidar
    other_lidars: tuple[OtherLidar, ...] = Field(default=(), max_length=MAX_LIDARS - 1)
    imu: TiltedMount | None = None
    gnss: Gnss | None = None
    camera: Camera | None = None
    depth: Depth | None = None
    odometry: Wheels = Wheels()
    terrain: Terrain = Terrain()
    ros: Ros = Ros()

    @model_validator(mode="before")
    @classmethod
    def _take_command_type_at_the_top(cls, given: Any) -> Any:
        """Files of this format may have it there."""
        if not (isinstance(given, dict) and "command_type" in given):
            return given
        rest = {key: value for key, value in given.items() if key != "command_type"}
        return overlay(rest, {"ros": {"command_type": given["command_type"]}})

    @model_validator(mode="after")
    def _tells_its_lidars_apart(self) -> Self:
        topics = {self.ros.absolute(name) for name in (self.ros.topics.scan, *(o.topic for o in self.other_lidars))}
        if min(len(topics), len({lidar.frame for lidar in self.lidars})) < len(self.lidars):
            raise ValueError("each of other_lidars needs a frame and a topic of its own")
        return self

    @property
    def lidars(self) -> tuple[Lidar, ...]:
        """The main one first."""
        return self.lidar, *self.other_lidars

    def changed(self, **sections: object) -> "Profile":
        """A copy with some values replaced, as in `changed(ros={"namespace": "j100_0001"})`."""
        return validate(Profile, overlay(self.model_dump(), sections), "profile")

    @property
    def sees_the_ground(self) -> bool:
        """A planar lidar alone shows no drop, and nothing below or above its plane."""
        return self.depth is not None or self.lidar.is_3d

    @property
    def backing_mps(self) -> float:
        """How fast it may reverse. The gate refuses that where no lidar sees behind."""
        body = self.body
        behind = [(-body.back_m - BEHIND_M, body.box.y + side * body.box.half_width) for side in (-1, 0, 1)]
        return self.limits.reverse_mps * all(any(lidar.faces(*xy) for lidar in self.lidars) for xy in behind)

    @property
    def passing_radius_m(self) -> float:
        """Half the width of the narrowest gap that the robot may drive through."""
        return self.body.side_m + self.envelope.margin_m


def load_profile(name: str | Path = "courier") -> Profile:
    """A shipped profile by name, or any profile by path."""
    path = shipped_or_path(name, "config/robots", "robot profile")
    return validate(Profile, read_yaml(path), path)
