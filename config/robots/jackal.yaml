# A Clearpath Jackal on ROS 2 Jazzy, with a lidar as the BARN challenge equips it. It has not run on the real robot.
# Sources: the Platform, MCU and Sensors API pages at docs.clearpathrobotics.com, and in clearpathrobotics/clearpath_common
# the J100's control.yaml, localization.yaml and URDF, and twist_mux.yaml.
# The stack goes by the raw platform/odom, so that the gate notices silent wheels. The Jackal's tf comes from its own filter,
# which drifts apart from that: trust `pose` over map→base_link. Give RViz
#   --ros-args -r __ns:=/j100_0001 -r /tf:=tf -r /tf_static:=tf_static -r scan:=sensors/lidar2d_0/scan
format: 1
name: jackal

body:
  length_m: 0.508
  width_m: 0.430
  height_m: 0.25
  mass_kg: 17
  max_payload_kg: 20
  wheel_radius_m: 0.098
  wheel_track_m: 0.376
  wheelbase_m: 0.262         # so it is a skid steer
  wheel_torque_nm: 10
  battery_wh: 270

limits:
  speed_mps: 2.0
  reverse_mps: 0             # its lidar does not see behind it
  turn_rate_rps: 2.0
  acceleration_mps2: 2.0
  deceleration_mps2: 3.2
  turn_acceleration_rps2: 4.0  # as Clearpath's configuration ramps

envelope:                    # for dry floors and a wired base
  braking_mps2: 3.0
  min_friction: 0.6
  max_delay_s: 0.15
  margin_m: 0.03
  watchdog_s: 0.5

terrain:                     # the worst ground that a route may take, where the map tells
  step_m: 0.05               # assumed, from its wheels and its ground clearance
  slope_deg: 15
  smoothness: bad

lidar:                       # an accessory, so tf_static says where yours is. A faster one needs no change here
  {frame: lidar2d_0_laser, z_m: 0.30, beams: 720, field_of_view_deg: 270, rate_hz: 10, range_min_m: 0.1, range_max_m: 30,
   latency_s: 0.1, far_is_no_return: true}  # as a Hokuyo under urg_node reports open space
imu: {frame: imu_0_link, z_m: 0.10}
gnss: {frame: gps_0_link, x_m: -0.18, y_m: 0.126, z_m: 0.18, rate_hz: 1}
odometry: {rate_hz: 50, latency_s: 0.05}

ros:
  namespace: ""              # yours is probably its serial number: give --namespace j100_0001
  command_type: TwistStamped # Twist on Humble
  topics:
    cmd_vel: cmd_vel         # the lowest input of its multiplexer, so its own gamepad outranks the stack
    muxed_cmd_vel: platform/cmd_vel
    odom: platform/odom
    scan: sensors/lidar2d_0/scan
    imu: sensors/imu_0/data
    fix: sensors/gps_0/fix
    battery: platform/bms/state
    base_stop: platform/emergency_stop
    tf: tf                   # Clearpath moves tf into the namespace, and leaves the frames' names alone
    tf_static: tf_static
