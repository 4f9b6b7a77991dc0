"""A stand-in's node. It shows the graph only what its maker's robot would: no clock, and no truth."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import rclpy
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import BatteryState, Imu, LaserScan, NavSatFix
from std_msgs.msg import Bool
from tf2_msgs.msg import TFMessage

from courier.autonomy.teleop.inputs import DISCOVERY_S
from courier.core import readings as r
from courier.core.errors import InputError
from courier.core.messages import BaseCommand
from courier.core.profile import FrameNames, Mount
from courier.ros.conversion import base_messages as base
from courier.ros.conversion import fields
from courier.ros.nodes.base import another_base, arrivals
from courier.testing.standin.description import NODE_NAME, Description, Outlet
from courier.testing.standin.device import Device

WAKE_S = 0.01


def _qos(reliable: bool = True, latched: bool = False) -> QoSProfile:
    return QoSProfile(
        depth=10,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )


class StandInNode(Node):
    def __init__(self, description: Description, namespace: str, context: rclpy.Context) -> None:
        super().__init__(NODE_NAME, namespace=namespace, context=context, start_parameter_services=False)
        self._description, self._created_at = description, time.monotonic()
        self._prefix = f"{namespace}/" if namespace and description.shares_tf else ""
        self._outlets: dict[type[r.Message], list[tuple[Any, Callable[[Any], Any]]]] = {}

    def refuse_another_base(self) -> None:
        """A stack that believed these sensors would steer any real base that listens to it."""
        time.sleep(max(0.0, self._created_at + DISCOVERY_S - time.monotonic()))
        if complaint := another_base(self, under=self.get_namespace().rstrip("/") + "/"):
            raise InputError(complaint)

    def open(self) -> None:
        spec, tf = self._description, "/tf" if self._description.shares_tf else "tf"
        frames = FrameNames(odom=self._prefix + spec.odometry.frame, base=self._prefix + spec.odometry.child_frame)
        self._outlet(r.Odometry, spec.odometry, Odometry, partial(base.odometry_to_ros, frames=frames))
        self._outlet(r.Odometry, Outlet(topic=tf, rate_hz=0), TFMessage, partial(base.odometry_to_tf, frames=frames))
        self._outlet(r.Scan, spec.lidar, LaserScan, self._scan_to_ros)
        if spec.imu:
            self._outlet(r.Imu, spec.imu, Imu, partial(base.imu_to_ros, mount=self._named(spec.imu.mount)))
        if spec.gnss:
            frame = self._prefix + spec.gnss.mount.frame
            self._outlet(r.Fix, spec.gnss, NavSatFix, partial(base.fix_to_ros, frame=frame))
        if spec.battery:
            self._outlet(r.Battery, spec.battery, BatteryState, partial(base.battery_to_ros, full=spec.battery.full))
        if spec.stop_status:
            self._outlet(r.BaseStop, spec.stop_status, Bool, lambda stop: Bool(data=stop.engaged))
        joints = [fields.mounting(self._named(mount), self._prefix + parent) for parent, mount in spec.joints]
        static = self.create_publisher(TFMessage, f"{tf}_static", _qos(latched=spec.joints_latched))
        static.publish(TFMessage(transforms=joints))
        self._inlets = [
            self.create_subscription(
                TwistStamped if inlet.stamped else Twist,
                inlet.topic,
                lambda _: None,
                _qos(inlet.reliable, inlet.latched),
            )
            for inlet in spec.drive.inlets
        ]

    def _named(self, mount: Mount) -> Any:
        return mount.model_copy(update={"frame": self._prefix + mount.frame})

    def _outlet(self, kind: type[r.Message], outlet: Outlet, ros_type: type, encode: Callable[[Any], Any]) -> None:
        publisher: Any = self.create_publisher(ros_type, outlet.topic, _qos(outlet.reliable))
        self._outlets.setdefault(kind, []).append((publisher, encode))

    def _scan_to_ros(self, scan: r.Scan) -> LaserScan:
        lidar = self._description.lidar
        message = base.scan_to_ros(scan, self._prefix + lidar.mount.frame)
        message.scan_time = 1 / lidar.rate_hz
        return message

    def serve(self, device: Device, until: float) -> None:
        """Keep the device up with the wall clock. It polls, since waking an executor costs more than the physics.

        A command counts from its arrival, so that a busy computer neither shortens a stop nor lengthens it.
        """
        while (now := time.time()) < until:
            for message, arrived_at in [each for inlet in self._inlets for each in arrivals(inlet)]:
                self._publish(device.run(arrived_at))
                command = base.command_from_ros(BaseCommand, message)
                device.command(command.twist, command.stamp)
            self._publish(device.run(now))
            time.sleep(max(0.0, now + WAKE_S - time.time()))

    def _publish(self, readings: list[r.Message]) -> None:
        for reading in readings:
            for publisher, encode in self._outlets[type(reading)]:
                publisher.publish(encode(reading))
