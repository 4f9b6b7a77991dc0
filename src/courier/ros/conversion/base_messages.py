"""Readings and commands to and from the standard ROS messages that a base speaks.

The sensors that bags hold too are decoded in `courier.recordings.decoding`.
"""

import math

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped, TwistWithCovariance
from nav_msgs.msg import Odometry
from sensor_msgs import msg as sensor
from tf2_msgs.msg import TFMessage

from courier.core import readings
from courier.core.messages import Command
from courier.core.profile import FrameNames, Profile, TiltedMount
from courier.ros.conversion import fields as f

_WHEEL_COVARIANCE = np.diag((1e-3, 1e-3, 1e-3))
_HEADING_COVARIANCE = np.diag((1e-2, 1e-2, 1e-2))


def odometry_to_ros(odometry: readings.Odometry, frames: FrameNames) -> Odometry:
    pose = f.uncertain_pose(odometry.pose, _WHEEL_COVARIANCE)
    twist = TwistWithCovariance(twist=f.twist(odometry.twist), covariance=pose.covariance)
    return Odometry(header=f.header(odometry.stamp, frames.odom), child_frame_id=frames.base, pose=pose, twist=twist)


def odometry_to_tf(odometry: readings.Odometry, frames: FrameNames) -> TFMessage:
    return TFMessage(transforms=[f.transform(odometry.stamp, frames.odom, frames.base, odometry.pose)])


def mounts_to_tf(profile: Profile) -> TFMessage:
    mounts = filter(None, (*profile.lidars, profile.imu, profile.gnss, profile.camera, profile.depth))
    transforms = [f.mounting(mount, profile.ros.frames.base) for mount in mounts]
    if depth := profile.depth:
        transforms.append(f.mounting(TiltedMount(frame=depth.optical_frame, roll_deg=-90, yaw_deg=-90), depth.frame))
    return TFMessage(transforms=transforms)


def imu_to_ros(imu: readings.Imu, mount: TiltedMount) -> sensor.Imu:
    """The message that an IMU on this mount would send. In its orientation the base counts as level."""
    rate, force = (f.vector(*mount.from_base(vector)) for vector in (imu.rate, imu.acceleration))
    message = sensor.Imu(header=f.header(imu.stamp, mount.frame), angular_velocity=rate, linear_acceleration=force)
    if math.isnan(imu.heading):
        message.orientation_covariance[0] = -1.0
    else:
        roll, pitch, yaw = mount.angles
        message.orientation = f.quaternion(imu.heading + yaw, pitch, roll)
        message.orientation_covariance = _HEADING_COVARIANCE.ravel()
    return message


def fix_to_ros(fix: readings.Fix, frame: str) -> sensor.NavSatFix:
    message = sensor.NavSatFix(header=f.header(fix.stamp, frame), latitude=fix.latitude, longitude=fix.longitude)
    message.altitude = math.nan
    message.status.status = sensor.NavSatStatus.STATUS_FIX if fix.valid else sensor.NavSatStatus.STATUS_NO_FIX
    if math.isfinite(fix.sigma_m):
        message.position_covariance = np.eye(3).ravel() * fix.sigma_m**2
        message.position_covariance_type = sensor.NavSatFix.COVARIANCE_TYPE_APPROXIMATED
    return message


def scan_to_ros(scan: readings.Scan, frame: str) -> sensor.LaserScan:
    return sensor.LaserScan(
        header=f.header(scan.stamp, scan.frame or frame),
        angle_min=scan.angle_min,
        angle_max=scan.angle_min + scan.angle_step * (len(scan.ranges) - 1),
        angle_increment=scan.angle_step,
        time_increment=scan.beam_s,
        range_min=float(scan.range_min),
        range_max=float(scan.range_max),
        ranges=f.packed(scan.ranges, "f"),
    )


def battery_to_ros(battery: readings.Battery, full: float) -> sensor.BatteryState:
    return sensor.BatteryState(
        header=f.header(battery.stamp, f.BASE),
        voltage=battery.voltage,
        current=-battery.power_w / battery.voltage,
        percentage=battery.charge * full,
        power_supply_status=sensor.BatteryState.POWER_SUPPLY_STATUS_DISCHARGING,
        present=True,
        **dict.fromkeys(("temperature", "charge", "capacity", "design_capacity"), math.nan),
    )


class Gauge:
    """Reads a base's battery, whose driver may count to 100, or leave the percentage at 0."""

    def __init__(self, full: float) -> None:
        self._full, self._is_filled_in = full, False

    def __call__(self, battery: sensor.BatteryState) -> readings.Battery:
        self._full = 100.0 if battery.percentage > 1.5 * self._full else self._full
        self._is_filled_in |= battery.percentage > 0
        charge = battery.percentage / self._full if self._is_filled_in else math.nan
        return readings.Battery(f.stamp_of(battery), charge, battery.voltage, -battery.current * battery.voltage)


def joy_to_ros(joy: readings.Joy) -> sensor.Joy:
    return sensor.Joy(header=f.header(joy.stamp, ""), axes=list(map(float, joy.axes)), buttons=list(joy.buttons))


def joy_from_ros(joy: sensor.Joy) -> readings.Joy:
    return readings.Joy(f.stamp_of(joy), tuple(joy.axes), tuple(joy.buttons))


def command_to_ros(command: Command, frame: str, stamped: bool) -> Twist | TwistStamped:
    twist = f.twist(command.twist)
    return TwistStamped(header=f.header(command.stamp, frame), twist=twist) if stamped else twist


def command_from_ros(kind: type[Command], command: Twist | TwistStamped) -> Command:
    if isinstance(command, Twist):
        return kind(0.0, f.planar_twist(command))
    return kind(f.stamp_of(command), f.planar_twist(command.twist))
