"""The bases, from their makers' documentation and source. What no source gives is marked as assumed."""

import math

from courier.core.body import Body
from courier.core.errors import InputError, suggestion
from courier.core.profile import Limits, Mount, TiltedMount
from courier.testing.standin.description import Description, Drive, Gauge, Inlet, Lidar, Outlet, Sensor, Wheels


def _limits(speed_mps: float, turn_rps: float, acceleration_mps2: float, turn_rps2: float) -> Limits:
    return Limits(
        speed_mps=speed_mps,
        reverse_mps=speed_mps,
        turn_rate_rps=turn_rps,
        acceleration_mps2=acceleration_mps2,
        deceleration_mps2=acceleration_mps2,
        turn_acceleration_rps2=turn_rps2,
    )


# clearpath_common for Jazzy: j100/control/diff_4wd.yaml, twist_mux.yaml, j100.urdf.xacro and hokuyo_ust.urdf.xacro.
# Topics and QoS: Clearpath's "Platform API" and "Sensors API" pages. The lidar sits on the front mount,
# and its driver is urg_node. Assumed: the torque, the delay, the rates of the IMU, GNSS and status, and the raw value
# that the Hokuyo gives for no return.
JACKAL = Description(
    name="jackal",
    body=Body(
        length_m=0.508,
        width_m=0.430,
        height_m=0.25,
        mass_kg=17,
        max_payload_kg=0,
        wheel_radius_m=0.098,
        wheel_track_m=0.37559 * 1.5,  # its four wheels skid, and it turns like two that are this far apart
        wheel_torque_nm=3.5,
        battery_wh=270,
    ),
    drive=Drive(
        inlets=(Inlet("cmd_vel"),),
        limits=_limits(2, 4, 2, 4).model_copy(update={"deceleration_mps2": 4}),
        delay_s=0.05,
        watchdog_s=0.5,
        checks_stamps=True,
    ),
    joints=(
        ("base_link", Mount(frame="chassis_link")),
        ("chassis_link", Mount(frame="imu_0_link")),
        ("chassis_link", Mount(frame="gps_0_link", x_m=-0.18, y_m=0.126, z_m=0.1815)),
        ("chassis_link", Mount(frame="default_mount", z_m=0.184)),
        ("default_mount", Mount(frame="front_0_mount", x_m=0.12)),
        ("front_0_mount", Mount(frame="lidar2d_0_link")),
        ("lidar2d_0_link", Mount(frame="lidar2d_0_laser", z_m=0.0474)),
    ),
    odometry=Wheels(topic="platform/odom", rate_hz=50, speed_window=10),
    lidar=Lidar(
        topic="sensors/lidar2d_0/scan",
        rate_hz=40,
        late_s=0.015,
        stamp_offset_s=-0.01,
        mount=TiltedMount(frame="lidar2d_0_laser", x_m=0.12, z_m=0.2949),  # base_link is 0.0635 m above the ground
        beams=1081,
        first_deg=-135,
        field_deg=270,
        sees_m=(0.06, 30),
        claims_m=(0.06, 30),
        noise_m=0.015,
        no_return=65.533,
    ),
    imu=Sensor(topic="sensors/imu_0/data", rate_hz=50, mount=TiltedMount(frame="imu_0_link", z_m=0.0635)),
    gnss=Sensor(
        topic="sensors/gps_0/fix", rate_hz=10, mount=TiltedMount(frame="gps_0_link", x_m=-0.18, y_m=0.126, z_m=0.245)
    ),
    battery=Gauge(topic="platform/bms/state", rate_hz=1, reliable=False),
    stop_status=Outlet(topic="platform/emergency_stop", rate_hz=5, reliable=False),
)

# The Burger. ROBOTIS's turtlebot3 on Jazzy: param/burger.yaml, turtlebot3_burger.urdf and turtlebot3_node/src. The
# lidar: ld08_driver, and the e-Manual's page on the LDS-02. OpenCR's firmware stops the wheels when turtlebot3_node
# falls silent, but not when the commands do. Assumed: the torque, the acceleration and the delay.
TURTLEBOT3 = Description(
    name="turtlebot3",
    body=Body(
        length_m=0.204,  # it reaches 0.102 m behind the axle, and the simulator's box is centred there
        width_m=0.178,
        height_m=0.16,
        mass_kg=1,
        max_payload_kg=0,
        wheel_radius_m=0.033,
        wheel_track_m=0.16,
        wheel_torque_nm=0.1,
        battery_wh=20,
    ),
    drive=Drive(
        inlets=(Inlet("cmd_vel"),),
        limits=_limits(0.22, 2.84, 2.5, 20),
        delay_s=0.04,
        watchdog_s=math.inf,
        resolution=0.01,
    ),
    joints=(
        ("base_footprint", Mount(frame="base_link", z_m=0.01)),
        ("base_link", Mount(frame="imu_link", x_m=-0.032, z_m=0.068)),
        ("base_link", Mount(frame="base_scan", x_m=-0.032, z_m=0.172)),
    ),
    odometry=Wheels(topic="odom", rate_hz=20, child_frame="base_footprint"),
    lidar=Lidar(
        topic="scan",
        rate_hz=5,
        reliable=False,
        late_s=0.1,
        stamp_offset_s=0.1,  # the driver stamps a sweep as it publishes it
        mount=TiltedMount(frame="base_scan", x_m=-0.032, z_m=0.182),
        beams=460,
        first_deg=0,
        field_deg=360,
        sees_m=(0.16, 8),
        claims_m=(0, 100),
        noise_m=0.02,
        no_return=math.nan,
        too_close=math.nan,
        is_trimmed=True,
    ),
    imu=Sensor(topic="imu", rate_hz=20, mount=TiltedMount(frame="imu_link", x_m=-0.032, z_m=0.078)),
    battery=Gauge(topic="battery_state", rate_hz=20, full=100),
    shares_tf=True,
)

# turtlebot4_robot on Jazzy: robot.launch.py, republisher.yaml and rplidar.launch.py. iRobot's Create 3 documentation:
# "Safety" and "Odometry". create3_sim: control.yaml and the motion control node. rplidar_ros stamps a sweep as it
# begins. The mounts, the scan's shape and the odometry's QoS and lateness are those of a recording of a real one. Its
# stop and its bumper are told in types of iRobot's own, which the stand-in lacks. Assumed: the torque and the delay.
TURTLEBOT4 = Description(
    name="turtlebot4",
    body=Body(
        length_m=0.341,
        width_m=0.339,
        height_m=0.351,
        mass_kg=3.9,
        max_payload_kg=0,
        wheel_radius_m=0.03575,
        wheel_track_m=0.233,
        wheel_torque_nm=0.3,
        battery_wh=26,
    ),
    drive=Drive(
        inlets=(Inlet("cmd_vel", reliable=False), Inlet("cmd_vel_unstamped", stamped=False, reliable=False)),
        limits=_limits(0.306, 1.9, 0.9, 7.725),
        delay_s=0.08,
        watchdog_s=0.5,
    ),
    joints=(
        ("base_link", Mount(frame="imu_link", x_m=0.0506, y_m=0.0437, z_m=0.0844)),
        ("base_link", Mount(frame="shell_link", z_m=0.0942)),
        ("shell_link", Mount(frame="rplidar_link", x_m=-0.04, z_m=0.0987, yaw_deg=90)),
    ),
    odometry=Wheels(topic="odom", rate_hz=20, reliable=False, late_s=0.065),
    lidar=Lidar(
        topic="scan",
        rate_hz=7.5,
        late_s=0.07,
        stamp_offset_s=-0.067,
        mount=TiltedMount(frame="rplidar_link", x_m=-0.04, z_m=0.1929, yaw_deg=90),
        beams=720,
        first_deg=-179,
        field_deg=360,
        sees_m=(0.15, 12),
        claims_m=(0.15, 12),
        noise_m=0.01,
        too_close=math.inf,
    ),
    imu=Sensor(
        topic="imu",
        rate_hz=100,
        reliable=False,
        late_s=0.065,
        mount=TiltedMount(frame="imu_link", x_m=0.0506, y_m=0.0437, z_m=0.0844),
    ),
    battery=Gauge(topic="battery_state", rate_hz=0.2, reliable=False),
)

# ros2_controllers on Jazzy: diff_drive_controller.cpp with its default parameters, and the limits of DiffBot in
# ros2_control_demos. The controller's name, the body and the lidar are the builder's own, and so assumed.
GENERIC = Description(
    name="generic",
    body=Body(
        length_m=0.5,
        width_m=0.4,
        height_m=0.3,
        mass_kg=15,
        max_payload_kg=0,
        wheel_radius_m=0.08,
        wheel_track_m=0.35,
        wheel_torque_nm=3,
        battery_wh=200,
    ),
    drive=Drive(
        inlets=(Inlet("diff_drive_controller/cmd_vel"),),
        limits=_limits(1, 1, 1, 1),
        delay_s=0.05,
        watchdog_s=0.5,
        checks_stamps=True,
    ),
    joints=(("base_link", Mount(frame="laser", x_m=0.1, z_m=0.35)),),
    odometry=Wheels(topic="diff_drive_controller/odom", rate_hz=50, speed_window=10),
    lidar=Lidar(
        topic="scan",
        rate_hz=10,
        reliable=False,
        late_s=0.05,
        stamp_offset_s=-0.05,
        mount=TiltedMount(frame="laser", x_m=0.1, z_m=0.35),
        beams=360,
        first_deg=-180,
        field_deg=360,
        sees_m=(0.15, 12),
        claims_m=(0.15, 12),
        noise_m=0.01,
    ),
    shares_tf=True,
)

BASES = {base.name: base for base in (JACKAL, TURTLEBOT3, TURTLEBOT4, GENERIC)}


def find_base(name: str) -> Description:
    if name.casefold() not in BASES:
        raise InputError(f"There is no stand-in '{name}'.{suggestion(name, BASES)} There are: {', '.join(BASES)}.")
    return BASES[name.casefold()]
