# A long indoor robot of our own making, with its axle near the front and a lidar on each of two opposite corners.
# It shows how a profile says those things.
format: 1
name: trolley

body:
  footprint: [[0.2, 0.25], [-0.7, 0.25], [-0.7, -0.25], [0.2, -0.25]]  # about the middle of the drive axle
  height_m: 0.6
  mass_kg: 40
  max_payload_kg: 15
  wheel_radius_m: 0.085
  wheel_track_m: 0.42
  wheel_torque_nm: 12
  battery_wh: 500

limits:
  speed_mps: 1.2
  reverse_mps: 0.4
  turn_rate_rps: 1.0         # its tail then does 0.74 m/s
  acceleration_mps2: 1.2
  deceleration_mps2: 2.0
  turn_acceleration_rps2: 2.5

envelope:
  braking_mps2: 1.7
  min_friction: 0.4
  max_delay_s: 0.3
  margin_m: 0.04
  watchdog_s: 0.5

lidar:
  {frame: front_laser, x_m: 0.2, y_m: 0.25, z_m: 0.2, yaw_deg: 45, beams: 541, field_of_view_deg: 270, rate_hz: 10,
   range_min_m: 0.04, range_max_m: 25}
other_lidars:
  - {frame: rear_laser, x_m: -0.7, y_m: -0.25, z_m: 0.2, yaw_deg: -135, beams: 541, field_of_view_deg: 270, rate_hz: 10,
     range_min_m: 0.04, range_max_m: 25, topic: rear/scan}
imu: {frame: imu, z_m: 0.2}
gnss: {frame: gnss, x_m: -0.4, z_m: 0.65, rate_hz: 5}
