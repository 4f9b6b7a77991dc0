format: 1
world: campus
seed: 0
start: null
end: null
profile:
  format: 1
  name: courier
  body: {length_m: 0.7, width_m: 0.55, height_m: 0.55, mass_kg: 35.0, max_payload_kg: 12.0, wheel_radius_m: 0.1, wheel_track_m: 0.48,
    wheel_torque_nm: 10.0, battery_wh: 480.0}
  limits: {speed_mps: 1.5, reverse_mps: 1.0, turn_rate_rps: 1.8, acceleration_mps2: 1.8, deceleration_mps2: 2.6, turn_acceleration_rps2: 4.5}
  envelope: {braking_mps2: 2.2, min_friction: 0.4, max_delay_s: 0.3, margin_m: 0.04, watchdog_s: 0.5}
  lidar: {frame: lidar, x_m: 0.0, y_m: 0.0, z_m: 0.3, yaw_deg: 0.0, upside_down: false, beams: 360, field_of_view_deg: 360.0,
    rate_hz: 10.0, range_min_m: 0.1, range_max_m: 30.0, latency_s: 0.0, zero_is_no_return: false, far_is_no_return: false}
  imu: {frame: imu, x_m: 0.0, y_m: 0.0, z_m: 0.2, yaw_deg: 0.0, upside_down: false, roll_deg: 0.0, pitch_deg: 0.0}
  gnss: {frame: gnss, x_m: -0.2, y_m: 0.0, z_m: 0.6, yaw_deg: 0.0, upside_down: false, rate_hz: 5.0}
  camera: {frame: camera, x_m: 0.36, y_m: 0.0, z_m: 0.45, yaw_deg: 0.0, upside_down: false, roll_deg: 0.0, pitch_deg: 0.0,
    width_px: 320, height_px: 240, field_of_view_deg: 80.0, rate_hz: 5.0}
  odometry: {rate_hz: 40.0, latency_s: 0.0}
  ros:
    namespace: ''
    command_type: TwistStamped
    topics: {cmd_vel: cmd_vel, muxed_cmd_vel: null, odom: odom, scan: scan, imu: imu/data, fix: fix, image: camera/image_raw,
      camera_info: camera/camera_info, battery: battery_state, bumper: bumper, base_stop: base_stop, tf: tf, tf_static: tf_static}
    frames: {odom: odom, base: base_link}
    base_stop: {type: std_msgs/msg/Bool, field: data, stopped_when: true}
    battery_full: 1.0
    mounts_from_tf: true
    shadow: false
settings:
  format: 1
  localization: {map_error_m: 0.12, gnss_drift_m: 2.0, gnss_drift_time_s: 60.0, slow_sigma_m: 0.6, lost_sigma_m: 5.0}
  perception: {cell_m: 0.05, reach_m: 12.0, memory_s: 40.0, person_radius_m: 0.2, coast_s: 1.5, other_robots: false, marker_size_m: 0.25}
  planning: {planner: astar, window_m: 24.0, comfortable_clearance_m: 0.7, keep_side: right, rrt_iterations: 3000}
  control: {controller: mpc, weights: null, samples: 800, steps: 56, predict_people: true, personal_space_m: 0.6, berth_m: 0.9,
    speed_among_people_mps: 1.15}
  teleop:
    help: 1.0
    joystick: {drive_axis: 1, turn_axis: 0, dead_man_button: 9, dead_zone: 0.1}
  safety: {scan_timeout_s: 0.25, odometry_timeout_s: 0.2, command_timeout_s: 0.25, supervisor_timeout_s: null, max_tilt_deg: 25.0,
    unarmed_speed_mps: 0.3}
  mission: {arrival_m: 0.12, loading_s: 1.0, stall_s: 5.0, max_recoveries: 8, recipient_wait_s: 300.0, max_wrong_codes: 5}
  plugins: {planner: null, controller: null, sensor: null}
randomization:
  format: 1
  friction: [0.6, 1.0]
  mass_scale: [0.9, 1.1]
  payload_share: [0.0, 1.0]
  wheel_scale: [0.97, 1.03]
  wheel_mismatch: [0.0, 0.004]
  motor_scale: [0.8, 1.2]
  command_delay_s: [0.05, 0.15]
  motor_lag_s: [0.0, 0.0]
  turn_scale: [1.0, 1.0]
  lidar_noise_m: [0.01, 0.03]
  lidar_dropout: [0.0, 0.01]
  lidar_range_m: [30.0, 30.0]
  gyro_bias_rps: [0.0, 0.01]
  gyro_noise_rps: [0.002, 0.006]
  gnss_drift_m: [1.5, 1.5]
  gnss_multipath_m: [2.0, 4.0]
  gnss_outage_share: [0.0, 0.05]
  start_error_m: [0.3, 0.3]
  start_error_deg: [10.0, 10.0]
  wall_offset_m: [0.15, 0.15]
  clutter_per_100m: [4.0, 10.0]
  people: [0.0, 0.0]
  ignoring_share: [0.2, 0.2]
  texture_contrast: [0.05, 0.5]
  brightness: [0.5, 1.1]
  vehicles_per_minute: [6.0, 6.0]
  visibility_m: [1000.0, 1000.0]
  weather: clear
  time: day
mapping: false
broken: []
charge: 1.0
on_robot: false
network: false
crew:
  bays:
  - [-35.0, -26.25]
  served:
  - [0.0, 6.0, 0]
  - [6.0, 6.0, 0]
  - [-43.0, -26.5, 0]
  - [0.0, 26.5, 0]
  - [38.5, 12.0, 0]
  - [31.0, -26.5, 0]
  - [-8.0, -28.5, 0]
  - [-37.5, 6.0, 0]
  - [-38.0, 30.5, 0]
  - [52.0, 37.5, 0]
  - [-8.0, -58.5, 0]
  - [45.0, 20.0, 1]
  - [44.0, -3.0, 1]
  charges: [1.0]
  strategy: planner
  loss: 0.0
  outages: []
  absent: 0.0
