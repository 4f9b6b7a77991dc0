# A Clearpath TurtleBot 4, on its iRobot Create 3 base, on ROS 2 Jazzy. It has not run on the real robot.
# Sources: the TurtleBot 4 user manual (features, Jazzy changelog); the URDF in turtlebot/turtlebot4; rplidar.launch.py and
# republisher.yaml in turtlebot/turtlebot4_robot; and the Create 3 docs (ROS 2 APIs, odometry, safety). The latencies cover a
# recording of a real one. Braking, torque and delays are estimates: `courier identify` finds yours.
# Undock it first: its lidar and camera are off while it is docked. The Create 3 stamps the odometry by a clock of its own,
# which must follow the Raspberry Pi's. The gate does not read its bumper or cliff sensors.
# Its gamepad publishes on cmd_vel, past the gate: stop that node, or leave the pad off. Set reflexes.REFLEX_BUMP to false on
# the motion_control node, and give the buttons no action. Leave the cliff reflex on.
format: 1
name: turtlebot4

body:                        # the box round a disc
  length_m: 0.342
  width_m: 0.339
  height_m: 0.351
  mass_kg: 3.9
  max_payload_kg: 9
  wheel_radius_m: 0.036
  wheel_track_m: 0.233
  wheel_torque_nm: 1.0
  battery_wh: 26

limits:
  speed_mps: 0.306           # the Create 3's own limit, with its cliff safety on
  reverse_mps: 0.1           # it has no cliff sensor behind, and soon refuses to back further
  turn_rate_rps: 1.5         # it can do 1.9, but not while it drives
  acceleration_mps2: 0.9
  deceleration_mps2: 0.9
  turn_acceleration_rps2: 3.2

envelope:
  braking_mps2: 0.7
  min_friction: 0.4
  max_delay_s: 0.3           # commands pass through a republisher and a USB link
  margin_m: 0.04
  watchdog_s: 0.5

terrain:                     # the worst ground that a route may take, where the map tells
  step_m: 0.01
  slope_deg: 4.8
  smoothness: good

lidar:                       # an RPLIDAR A1, turned a quarter to the left
  {frame: rplidar_link, x_m: -0.04, z_m: 0.193, yaw_deg: 90, beams: 720, field_of_view_deg: 360, rate_hz: 7,
   range_min_m: 0.15, range_max_m: 12, latency_s: 0.2}
imu: {frame: imu_link, x_m: 0.05, y_m: 0.04, z_m: 0.08}
camera:                      # the OAK-D's preview
  {frame: oakd_rgb_camera_frame, x_m: -0.06, z_m: 0.244, width_px: 250, height_px: 250, field_of_view_deg: 42, rate_hz: 5}
odometry: {rate_hz: 20, latency_s: 0.25}

ros:
  command_type: TwistStamped # Twist on Humble
  topics:
    imu: imu
    image: oakd/rgb/preview/image_raw
    camera_info: oakd/rgb/preview/camera_info
    base_stop: wheel_status  # not stop_status, which only says that it stands still
    tf: tf                   # inside the namespace, with the frames' names unchanged
    tf_static: tf_static
  base_stop: {type: irobot_create_msgs/msg/WheelStatus, field: wheels_enabled, stopped_when: false}
