# A Clearpath Jackal as the BARN challenge equips it. The simulator drives it as a differential drive, not a skid steer.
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
  wheel_torque_nm: 10
  battery_wh: 270

limits:
  speed_mps: 2.0
  reverse_mps: 0             # its lidar does not see behind it
  turn_rate_rps: 2.0
  acceleration_mps2: 2.0
  deceleration_mps2: 3.2
  turn_acceleration_rps2: 5.0

envelope:                    # for dry floors and a wired base
  braking_mps2: 3.0
  min_friction: 0.6
  max_delay_s: 0.15
  margin_m: 0.03
  watchdog_s: 0.5

lidar: {frame: lidar, z_m: 0.30, beams: 720, field_of_view_deg: 270, rate_hz: 10, range_min_m: 0.1, range_max_m: 30}
imu: {frame: imu, z_m: 0.10}
