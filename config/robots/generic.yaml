# A differential drive under ros2_control's diff_drive_controller, with a 2D lidar and nothing else.
# Copy this file, put in your robot's figures, and pass it with --profile. Those below are for a slow indoor robot.
# Source: the controller's user documentation and parameter list for Jazzy, at control.ros.org.
format: 1
name: generic

body:                        # a box centred between the drive wheels. It must cover the whole robot
  length_m: 0.50             # twice the longer overhang, in front or behind
  width_m: 0.40
  # footprint: [[0.2, 0.2], [-0.5, 0.2], [-0.5, -0.2], [0.2, -0.2]]  # in place of those two: any convex outline, about the axle
  # wheelbase_m: 0.26        # of a skid steer, from its front axle to its rear one
  height_m: 0.30
  mass_kg: 12                # from here on only the simulator reads the body, but for wheel_track_m
  max_payload_kg: 5
  wheel_radius_m: 0.08       # the controller's wheel_radius
  wheel_track_m: 0.34        # its wheel_separation
  wheel_torque_nm: 4
  battery_wh: 150

limits:                      # no more than the controller's linear.x and angular.z limits
  speed_mps: 0.5
  reverse_mps: 0.2           # used only if a lidar sees behind
  turn_rate_rps: 1.0
  acceleration_mps2: 0.8
  deceleration_mps2: 1.0
  turn_acceleration_rps2: 2.0

envelope:                    # the worst case, which the safety gate allows for. `courier identify` measures it
  braking_mps2: 0.8          # fully loaded, on ground of min_friction
  min_friction: 0.4
  max_delay_s: 0.3           # from a command leaving the gate to the wheels answering
  margin_m: 0.05             # kept between the body and anything that the lidar sees
  watchdog_s: 0.5            # the controller's cmd_vel_timeout, or null if the base has no watchdog

terrain:                     # the worst ground that a route may take, where the map tells
  step_m: 0.03               # a lowered kerb
  slope_deg: 4.8             # a wheelchair ramp
  smoothness: intermediate   # on OpenStreetMap's scale: as a wheelchair needs

# On the robot, tf says where each sensor is. A mount here counts where it does not, and in simulation:
# x_m, y_m, z_m, yaw_deg and upside_down, and for an IMU or a camera also roll_deg and pitch_deg.
lidar:
  frame: laser
  z_m: 0.25
  beams: 360
  field_of_view_deg: 360
  rate_hz: 10                # the robot stops when the newest scan is older than latency_s, or a period if more, and 2.5 periods
  latency_s: 0.15            # how old a scan's stamp may be on arrival: a whole turn, if it is that of the first ray
  range_min_m: 0.1
  range_max_m: 12
  zero_is_no_return: false   # true if it reports open space as 0 and not as inf
  far_is_no_return: false    # true if it reports open space as a range beyond its maximum
  nan_is_no_return: false    # true if it reports open space as NaN
  stamped: auto              # first or last beam. With auto, a scan that arrives within half a sweep of its stamp is `last`
  masked_deg: []             # posts, as [[42, 48], [132, 138]] in the scan's own angles, up to 20° each. The doctor finds them
# other_lidars: [{frame: rear_laser, topic: rear/scan, ...}]  # up to seven more, with the same keys
odometry: {rate_hz: 50, latency_s: 0.1}  # the controller's publish_rate. The same rule stops the robot

# Add what you have. A silent IMU stops the robot; a silent receiver or camera does not.
# imu: {frame: imu_link}
# gnss: {frame: gps_link, z_m: 0.5, rate_hz: 5}
# camera: {frame: camera_link, x_m: 0.2, z_m: 0.3, width_px: 640, height_px: 480, field_of_view_deg: 70, rate_hz: 5}

# With a depth camera it sees drops, low obstacles and overhangs, and a silent one closes the way ahead. Mount it at the front,
# about as high as the body, and pitch it down until its top row looks just above the horizon. Its frame has x ahead, not z.
# It sends a rectified image with a CameraInfo, or points. width_px and height_px are only the simulator's.
# depth: {frame: camera_link, x_m: 0.25, z_m: 0.28, pitch_deg: 24, field_of_view_deg: 87, vertical_view_deg: 58, sends: image,
#         width_px: 64, height_px: 80, rate_hz: 15, latency_s: 0.1, range_min_m: 0.2, range_max_m: 6}
# For a 3D lidar, give `lidar` its rings and elevations_deg, as in courier3d.yaml.

ros:
  namespace: ""              # or give --namespace
  command_type: TwistStamped # on Humble with use_stamped_vel: false, Twist on cmd_vel_unstamped
  topics:                    # inside the namespace, unless they start with a slash
    cmd_vel: diff_drive_controller/cmd_vel  # the first part is the name that you gave the controller
    muxed_cmd_vel: null      # the output of a twist_mux between cmd_vel and the controller, for recordings
    odom: diff_drive_controller/odom
    scan: scan
    imu: imu_sensor_broadcaster/imu
    fix: fix
    image: camera/image_raw
    camera_info: camera/camera_info
    points: points           # of a 3D lidar. The stack then publishes `scan` itself
    depth_image: depth/image_rect_raw
    depth_info: depth/camera_info
    depth_points: depth/points
    battery: battery_state
    bumper: bumper           # a Bool
    base_stop: base_stop     # the state of your hard-wired stop, which also latches the gate
    tf: /tf
    tf_static: /tf_static
  frames: {odom: odom, base: base_link}  # on the robot, the odometry's own header outranks these
  base_stop: {type: std_msgs/msg/Bool, field: data, stopped_when: true}  # any installed type with a bool in it
  battery_full: 1            # 100 for a driver that reports per cent. Else that is assumed from a reading over 1.5
  mounts_from_tf: true       # false keeps the mounts above, if your URDF is wrong
