"""What a stand-in is made from. It owes nothing to the robot profiles, so that a wrong profile fails against it."""

import math
from dataclasses import dataclass, replace

from courier.core.body import Body
from courier.core.profile import Limits, Mount, TiltedMount

NODE_NAME = "standin"


@dataclass(frozen=True, kw_only=True)
class Outlet:
    """A topic that the base publishes."""

    topic: str
    rate_hz: float
    reliable: bool = True
    late_s: float = 0.0  # from the measurement to its message
    stamp_offset_s: float = 0.0  # from the measurement to the time in its header


@dataclass(frozen=True, kw_only=True)
class Wheels(Outlet):
    """Odometry, which also goes to `tf`."""

    frame: str = "odom"
    child_frame: str = "base_link"
    speed_window: int = 1  # its twist is the mean of so many readings


@dataclass(frozen=True, kw_only=True)
class Sensor(Outlet):
    mount: TiltedMount  # where it really is, from the ground midway between the wheels


@dataclass(frozen=True, kw_only=True)
class Lidar(Sensor):
    """Each scan is taken at one instant, which stands for the middle of the sweep."""

    beams: int
    first_deg: float
    field_deg: float
    sees_m: tuple[float, float]
    claims_m: tuple[float, float]  # `range_min` and `range_max` in the header
    noise_m: float
    no_return: float = math.inf
    too_close: float = -math.inf
    is_trimmed: bool = False  # the scan goes only from its first return to its last


@dataclass(frozen=True, kw_only=True)
class Gauge(Outlet):
    full: float = 1.0  # the `percentage` of a full battery


@dataclass(frozen=True)
class Inlet:
    """A topic on which the base takes commands."""

    topic: str
    stamped: bool = True
    reliable: bool = True
    latched: bool = False


@dataclass(frozen=True, kw_only=True)
class Drive:
    inlets: tuple[Inlet, ...]
    limits: Limits
    delay_s: float
    watchdog_s: float  # infinite: it obeys the last command for ever
    checks_stamps: bool = False  # it drops a command whose stamp is older than the watchdog's time
    resolution: float = 0.0  # commands are cut to whole multiples of this, in m/s and rad/s
    wheel_scale: float = 1.0  # the true radius over the one that the firmware assumes


@dataclass(frozen=True, kw_only=True)
class Description:
    name: str
    body: Body
    drive: Drive
    joints: tuple[tuple[str, Mount], ...]  # `tf_static`: each frame with its parent
    joints_latched: bool = True
    odometry: Wheels
    lidar: Lidar
    imu: Sensor | None = None
    gnss: Sensor | None = None
    battery: Gauge | None = None
    stop_status: Outlet | None = None
    shares_tf: bool = False  # in a namespace it stays on the global /tf, and puts the namespace before its frames

    def taking_twist(self) -> "Description":
        """The base as it is set up to take a plain `Twist` on its first topic, as all did before Jazzy."""
        inlet = replace(self.drive.inlets[0], stamped=False)
        return replace(self, drive=replace(self.drive, inlets=(inlet,)))
