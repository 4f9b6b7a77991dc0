"""The one table of topics.

Our own names are relative, so a namespace gives a second robot; only /clock is global. The profile names the base's.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

from campus_courier import msg as ours
from geometry_msgs import msg as geometry
from nav2_msgs.msg import SpeedLimit
from nav_msgs import msg as nav
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs import msg as sensor
from std_msgs import msg as std
from tf2_msgs.msg import TFMessage

from courier.core import messages as m
from courier.core import readings as r
from courier.core.errors import InputError, suggestion
from courier.core.ground_truth import Truth
from courier.core.profile import OtherLidar, Profile, Ros, StopFlag, TiltedMount
from courier.recordings import decoding
from courier.ros.conversion import base_messages as base
from courier.ros.conversion import camera_messages as lens
from courier.ros.conversion import cloud_messages as clouds
from courier.ros.conversion import fields as f
from courier.ros.conversion import stack_messages as stack
from courier.ros.conversion.own_messages import from_ros, ros_type_of, to_ros

# Everything is published reliably, which any subscriber accepts. A best-effort subscriber accepts any publisher.
RELIABLE = QoSProfile(depth=20)
BEST_EFFORT = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)
DEEP = QoSProfile(depth=500, reliability=ReliabilityPolicy.BEST_EFFORT)  # holds what comes while its reader is busy
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
ALL_LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)  # from each of several publishers

_OWN = (RELIABLE,)
_ANYONE = (BEST_EFFORT,)
_NEWEST = (NEWEST,)
_KEPT = (LATCHED,)
_NEVER_MISSED = (RELIABLE, BEST_EFFORT)  # both: a single message must arrive, whoever sends it

CLOCK, HEARTBEAT, STALL, DIAGNOSTICS, STATIC_TF = "/clock", "heartbeat", "stall", "diagnostics", "tf_static"
DELIVER, OPEN, RESUME, RESET = "deliver", "compartment/open", "resume", "estop/reset"
BRIEF = "fleet/brief"
ARM, DISARM, FORGET, RELEASE = "arm", "disarm", "estop/forget", "compartment/release"


class Topic(NamedTuple):
    name: str
    ros_type: type
    encode: Callable[[Any], Any]
    decode: Callable[[Any], r.Message] | None = None  # None: a view for other tools, which no node of ours reads
    heard_with: tuple[QoSProfile, ...] = _OWN
    sent_with: QoSProfile = RELIABLE
    sensor: str = ""  # the profile's frame for one of several sensors of a kind, which has this topic to itself


def type_name(ros_type: type) -> str:
    return f"{ros_type.__module__.partition('.')[0]}/msg/{ros_type.__name__}"


def stop_flag_type(flag: StopFlag) -> type | None:
    """None if its package is not installed: DDS passes a message only to a reader that knows the type."""
    package, _, name = flag.type.split("/")
    try:
        ros_type = getattr(import_module(f"{package}.msg"), name)
    except ImportError:
        return None
    except AttributeError:
        raise InputError(f"ros.base_stop.type: {package} has no message called '{name}'.") from None
    flags = [field for field, kind in ros_type.get_fields_and_field_types().items() if kind == "boolean"]
    if flag.field not in flags:
        raise InputError(f"ros.base_stop.field: {flag.type} has no bool '{flag.field}'.{suggestion(flag.field, flags)}")
    return ros_type


def _base_stop(ros: Ros, name: str) -> Topic:
    flag, ros_type = ros.base_stop, stop_flag_type(ros.base_stop)
    if ros_type is None:  # a relay can still pass it on as a Bool
        flag, ros_type, name = StopFlag(), std.Bool, Ros().topics.base_stop
    return Topic(
        name,
        ros_type,
        lambda stop: ros_type(**{flag.field: stop.engaged == flag.stopped_when}),
        lambda message: r.BaseStop(0.0, getattr(message, flag.field) == flag.stopped_when),
        _NEVER_MISSED,
    )


def _own(name: str, kind: type[r.Message], frame: str = "", **qos: Any) -> Topic:
    return Topic(name, ros_type_of(kind), partial(to_ros, frame=frame), partial(from_ros, kind), **qos)


def _plain(name: str, ros_type: type, kind: Any, field: str, heard_with: tuple[QoSProfile, ...]) -> Topic:
    """A message with one field, and no stamp."""
    return Topic(name, ros_type, lambda v: ros_type(data=getattr(v, field)), lambda v: kind(0.0, v.data), heard_with)


def topics(profile: Profile) -> dict[type[r.Message], tuple[Topic, ...]]:
    """For each kind of message, the topic that carries it, and then any other views of it."""
    lidar, gnss, camera = (mount.frame if mount else "" for mount in (profile.lidar, profile.gnss, profile.camera))
    imu, ros, frames = profile.imu or TiltedMount(frame=""), profile.ros, profile.ros.frames
    # A shadow lives in a namespace of its own. It reaches out of it to listen, and never to speak.
    heard = {key: ros.absolute(name) if ros.shadow else name for key, name in ros.topics if name}
    cmd_vel, tf = ("cmd_vel", "tf") if ros.shadow else (ros.topics.cmd_vel, ros.topics.tf)

    def command(name: str, kind: type[m.Command], stamped: bool = True) -> Topic:
        codec = partial(base.command_to_ros, frame=frames.base, stamped=stamped), partial(base.command_from_ros, kind)
        return Topic(name, geometry.TwistStamped if stamped else geometry.Twist, *codec, _ANYONE)

    def cloud(key: str, kind: type[r.Cloud]) -> Topic:
        return Topic(
            heard[key], sensor.PointCloud2, clouds.cloud_to_ros, partial(decoding.cloud_from_ros, kind), _NEWEST
        )

    def other_scans(lidar: OtherLidar) -> Topic:
        def decode(scan: Any) -> r.Scan:
            return replace(decoding.scan_from_ros(lidar, scan), frame=lidar.frame)

        name, encode = (
            ros.absolute(lidar.topic) if ros.shadow else lidar.topic,
            partial(base.scan_to_ros, frame=lidar.frame),
        )
        return Topic(name, sensor.LaserScan, encode, decode, _ANYONE, sensor=lidar.frame)

    def odom_on_map(estimate: m.Estimate) -> TFMessage:
        return TFMessage(transforms=[f.transform(estimate.stamp, f.MAP, frames.odom, estimate.map_from_odom)])

    optical = profile.depth.optical_frame if profile.depth else ""
    if profile.lidar.is_3d:  # then it is ours to publish
        heard["scan"] = ros.topics.scan.lstrip("/") if ros.shadow else ros.topics.scan
    stamped = ros.shadow or ros.command_type == "TwistStamped"
    # fmt: off
    return {
        r.Odometry: (Topic(heard["odom"], nav.Odometry,
                           partial(base.odometry_to_ros, frames=frames), decoding.odometry_from_ros, _ANYONE),
                     Topic(tf, TFMessage, partial(base.odometry_to_tf, frames=frames))),
        r.Imu: (Topic(heard["imu"], sensor.Imu,
                      partial(base.imu_to_ros, mount=imu), partial(decoding.imu_from_ros, mount=imu), _ANYONE),),
        r.Fix: (Topic(heard["fix"], sensor.NavSatFix,
                      partial(base.fix_to_ros, frame=gnss), decoding.fix_from_ros, _ANYONE),),
        r.Scan: (Topic(heard["scan"], sensor.LaserScan, partial(base.scan_to_ros, frame=lidar),
                       partial(decoding.scan_from_ros, profile.lidar), _ANYONE),
                 *map(other_scans, profile.other_lidars)),
        r.Image: (Topic(heard["image"], sensor.Image,
                        partial(lens.image_to_ros, frame=camera), lens.image_from_ros, _NEWEST),),
        r.CameraInfo: (Topic(heard["camera_info"], sensor.CameraInfo,
                             partial(lens.camera_info_to_ros, frame=camera), lens.camera_info_from_ros, _NEWEST),),
        r.LidarCloud: (cloud("points", r.LidarCloud),),
        r.DepthCloud: (cloud("depth_points", r.DepthCloud),),
        r.DepthImage: (Topic(heard["depth_image"], sensor.Image,
                             partial(clouds.depth_to_ros, frame=optical), decoding.depth_from_ros, _NEWEST),),
        r.DepthInfo: (Topic(heard["depth_info"], sensor.CameraInfo,
                            partial(lens.camera_info_to_ros, frame=optical), decoding.depth_info_from_ros, _NEWEST),),
        r.Battery: (Topic(heard["battery"], sensor.BatteryState, partial(base.battery_to_ros, full=ros.battery_full),
                          base.Gauge(ros.battery_full), _ANYONE),),
        r.Bumper: (_plain(heard["bumper"], std.Bool, r.Bumper, "pressed", _ANYONE),),
        r.Estop: (_plain("estop", std.Bool, r.Estop, "pressed", _NEVER_MISSED),),
        r.StopRequest: (Topic("estop/request", std.Empty, lambda _: std.Empty(), lambda _: r.StopRequest(0.0),
                              _NEVER_MISSED),),
        r.BaseStop: (_base_stop(ros, heard["base_stop"]),),
        r.Ground: (_plain("ground_friction", std.Float64, r.Ground, "friction", _NEVER_MISSED),),
        r.Visibility: (_plain("visibility", std.Float64, r.Visibility, "range_m", _NEVER_MISSED),),
        r.Illuminance: (Topic("illuminance", sensor.Illuminance, lambda ours: sensor.Illuminance(illuminance=ours.lux),
                              lambda ros: r.Illuminance(0.0, ros.illuminance), _ANYONE),),
        r.Supervisor: (Topic("supervisor", std.Empty, lambda _: std.Empty(), lambda _: r.Supervisor(0.0), _ANYONE),),
        m.InitialPose: (Topic("initialpose", geometry.PoseWithCovarianceStamped,
                              stack.uncertain_pose_to_ros, stack.initial_pose_from_ros, _ANYONE),),
        m.GoalRequest: (Topic("goal_pose", geometry.PoseStamped,
                              stack.goal_request_to_ros, stack.goal_request_from_ros, _NEVER_MISSED),),
        m.Estimate: (Topic("estimate", ours.Estimate, stack.estimate_to_ros, stack.estimate_from_ros),
                     Topic("pose", geometry.PoseWithCovarianceStamped, stack.uncertain_pose_to_ros),
                     Topic(tf, TFMessage, odom_on_map)),
        m.Obstacles: (Topic("obstacles", sensor.PointCloud2,
                            partial(stack.obstacles_to_ros, frame=frames.odom), stack.obstacles_from_ros),),
        m.LocalMap: (Topic("local_map", nav.OccupancyGrid,
                           partial(stack.grid_to_occupancy, frame=frames.odom), stack.local_map_from_ros),),
        m.HeightMap: (_own("height_map", m.HeightMap, frames.odom),),
        m.People: (_own("people", m.People, frames.odom),),
        m.Markers: (Topic("markers", ours.Markers,
                          partial(lens.markers_to_ros, frame=frames.base), lens.markers_from_ros),),
        m.MapGrid: (Topic("map_grid", ours.MapGrid, stack.grid_to_ros, stack.grid_from_ros, _KEPT, LATCHED),
                    Topic("map", nav.OccupancyGrid, stack.grid_to_occupancy, sent_with=LATCHED)),
        m.Site: (_own("site", m.Site, f.MAP, heard_with=_KEPT, sent_with=LATCHED),),
        m.Goal: (_own("goal", m.Goal, f.MAP),),
        m.Route: (_own("route", m.Route, f.MAP),
                  Topic("plan", nav.Path, stack.route_to_path)),
        m.NavCommand: (command("cmd_vel_nav", m.NavCommand),),
        m.Trajectory: (Topic("trajectory", sensor.PointCloud2,
                             partial(stack.trajectory_to_ros, frame=frames.odom), stack.trajectory_from_ros),),
        m.Proposal: (_own("proposal", m.Proposal),),
        m.OperatorInput: (command("cmd_vel_teleop", m.OperatorInput),),
        m.ConsoleInput: (command("cmd_vel_console", m.ConsoleInput),),
        r.Joy: (Topic("joy", sensor.Joy, base.joy_to_ros, base.joy_from_ros, _ANYONE),),
        m.AutonomyRequest: (Topic("autonomy", ours.AutonomyRequest,
                                  stack.autonomy_to_ros, stack.autonomy_from_ros, _NEVER_MISSED),),
        m.TeleopState: (_own("teleop_state", m.TeleopState, frames.odom),),
        m.TeleopCommand: (command("cmd_vel_assisted", m.TeleopCommand),),
        m.BaseCommand: (command(cmd_vel, m.BaseCommand, stamped),),
        m.SpeedLimit: (Topic("speed_limit", SpeedLimit,
                             lambda ours: SpeedLimit(speed_limit=ours.limit, percentage=ours.is_percent),
                             lambda ros: m.SpeedLimit(0.0, ros.speed_limit, ros.percentage), _NEVER_MISSED),),
        m.SpeedCap: (_own("speed_cap", m.SpeedCap),),
        m.SafetyState: (_own("safety_state", m.SafetyState),),
        m.MissionStatus: (_own("mission_status", m.MissionStatus),),
        m.Compartment: (_plain("compartment/locked", std.Bool, m.Compartment, "locked", _OWN),
                        Topic("compartment/unlocked", std.UInt32, lambda ours: std.UInt32(data=ours.unlocked))),
        m.PassageRequest: (_own("building/request", m.PassageRequest),),
        m.PassageState: (_own("building/state", m.PassageState, heard_with=_ANYONE),),
        m.Floor: (_plain("floor", std.Int32, m.Floor, "level", _NEVER_MISSED),),
        m.GoAhead: (_plain("go_ahead", std.String, m.GoAhead, "crossing", _ANYONE),),
        m.Lights: (_plain("lights", std.String, m.Lights, "pattern", _OWN),),
        m.Announcement: (_plain("announcement", std.String, m.Announcement, "text", _OWN),),
        Truth: (_own("truth", Truth, f.MAP),),
    }
    # fmt: on


def base_command(profile: Profile) -> Topic:
    """The topic that the base obeys, by its full name. A shadow's own commands go elsewhere."""
    topic = topics(profile.changed(ros={"shadow": False}))[m.BaseCommand][0]
    return topic._replace(name=profile.ros.absolute(topic.name))
