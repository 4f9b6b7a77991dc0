"""Readings and commands to and from the standard ROS messages that a base speaks."""

import math

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped, TwistWithCovariance
from nav_msgs.msg import Odometry
from sensor_msgs import msg as sensor
from tf2_msgs.msg import TFMessage

from courier import readings
from courier.messages import Command
from courier.robot import Profile
from courier.ros import fields as f

_WHEEL_COVARIANCE = np.diag((1e-3, 1e-3, 1e-3))


def odometry_to_ros(odometry: readings.Odometry) -> Odometry:
    pose = f.uncertain_pose(odometry.pose, _WHEEL_COVARIANCE)
    twist = TwistWithCovariance(twist=f.twist(odometry.twist), covariance=pose.covariance)
    return Odometry(header=f.header(odometry.stamp, f.ODOM), child_frame_id=f.BASE, pose=pose, twist=twist)


def odometry_from_ros(odometry: Odometry) -> readings.Odometry:
    return readings.Odometry(
        f.stamp_of(odometry), f.planar_pose(odometry.pose.pose), f.planar_twist(odometry.twist.twist)
    )


def odometry_to_tf(odometry: readings.Odometry) -> TFMessage:
    return TFMessage(transforms=[f.transform(odometry.stamp, f.ODOM, f.BASE, odometry.pose)])


def mounts_to_tf(profile: Profile) -> TFMessage:
    mounts = filter(None, (profile.lidar, profile.imu, profile.gnss, profile.camera))
    return TFMessage(transforms=[f.transform(0.0, f.BASE, m.frame, m.pose, m.z_m, m.upside_down) for m in mounts])


def imu_to_ros(imu: readings.Imu, frame: str) -> sensor.Imu:
    rate, acceleration = f.vector(*imu.rate), f.vector(*imu.acceleration)
    message = sensor.Imu(header=f.header(imu.stamp, frame), angular_velocity=rate, linear_acceleration=acceleration)
    message.orientation_covariance[0] = -1.0  # it gives no orientation
    return message


def imu_from_ros(imu: sensor.Imu) -> readings.Imu:
    rate, force = imu.angular_velocity, imu.linear_acceleration
    return readings.Imu(f.stamp_of(imu), (rate.x, rate.y, rate.z), (force.x, force.y, force.z))


def fix_to_ros(fix: readings.Fix, frame: str) -> sensor.NavSatFix:
    message = sensor.NavSatFix(header=f.header(fix.stamp, frame), latitude=fix.latitude, longitude=fix.longitude)
    message.altitude = math.nan
    message.status.status = sensor.NavSatStatus.STATUS_FIX if fix.valid else sensor.NavSatStatus.STATUS_NO_FIX
    if math.isfinite(fix.sigma_m):
        message.position_covariance = np.eye(3).ravel() * fix.sigma_m**2
        message.position_covariance_type = sensor.NavSatFix.COVARIANCE_TYPE_APPROXIMATED
    return message


def fix_from_ros(fix: sensor.NavSatFix) -> readings.Fix:
    variance = (fix.position_covariance[0] + fix.position_covariance[4]) / 2
    sigma_m = math.sqrt(variance) if fix.position_covariance_type and variance > 0 else math.nan
    return readings.Fix(f.stamp_of(fix), fix.latitude, fix.longitude, sigma_m, fix.status.status >= 0)


def scan_to_ros(scan: readings.Scan, frame: str) -> sensor.LaserScan:
    return sensor.LaserScan(
        header=f.header(scan.stamp, frame),
        angle_min=scan.angle_min,
        angle_max=scan.angle_min + scan.angle_step * (len(scan.ranges) - 1),
        angle_increment=scan.angle_step,
        range_min=scan.range_min,
        range_max=scan.range_max,
        ranges=f.packed(scan.ranges, "f"),
    )


def scan_from_ros(scan: sensor.LaserScan) -> readings.Scan:
    limits = scan.range_min, scan.range_max
    return readings.Scan(f.stamp_of(scan), scan.angle_min, scan.angle_increment, *limits, np.array(scan.ranges))


def battery_to_ros(battery: readings.Battery) -> sensor.BatteryState:
    return sensor.BatteryState(
        header=f.header(battery.stamp, f.BASE),
        voltage=battery.voltage,
        current=-battery.power_w / battery.voltage,
        percentage=battery.charge,
        power_supply_status=sensor.BatteryState.POWER_SUPPLY_STATUS_DISCHARGING,
        present=True,
        **dict.fromkeys(("temperature", "charge", "capacity", "design_capacity"), math.nan),
    )


def battery_from_ros(battery: sensor.BatteryState) -> readings.Battery:
    return readings.Battery(
        f.stamp_of(battery), battery.percentage, battery.voltage, -battery.current * battery.voltage
    )


def joy_to_ros(joy: readings.Joy) -> sensor.Joy:
    return sensor.Joy(header=f.header(joy.stamp, ""), axes=list(map(float, joy.axes)), buttons=list(joy.buttons))


def joy_from_ros(joy: sensor.Joy) -> readings.Joy:
    return readings.Joy(f.stamp_of(joy), tuple(joy.axes), tuple(joy.buttons))


def command_to_ros(command: Command, stamped: bool = True) -> Twist | TwistStamped:
    twist = f.twist(command.twist)
    return TwistStamped(header=f.header(command.stamp, f.BASE), twist=twist) if stamped else twist


def command_from_ros(kind: type[Command], command: Twist | TwistStamped) -> Command:
    if isinstance(command, Twist):
        return kind(0.0, f.planar_twist(command))
    return kind(f.stamp_of(command), f.planar_twist(command.twist))
