# The nominal robot in a world that matches its map. default.yaml says what each key means.
format: 1

friction: 0.8
mass_scale: 1
payload_share: 0.5
wheel_scale: 1
wheel_mismatch: 0
motor_scale: 1
command_delay_s: 0.1
slip_share: 0
slip_rad_per_m: 0

sensor_delay_s: 0
stalls_per_minute: 0

lidar_noise_m: 0.01
lidar_dropout: 0
lidar_range_m: 30
lidar_rolls: false
lidar_mixed_share: 0
lidar_stray_share: 0
dark_share: 0
gyro_bias_rps: 0
gyro_noise_rps: 0.002
gnss_drift_m: 1.5
gnss_drift_time_s: 90
gnss_multipath_m: 0
gnss_outage_share: 0
start_error_m: 0
start_error_deg: 0

wall_offset_m: 0
clutter_per_100m: 0
people: 20
ground_per_person_m2: 12
ignoring_share: 0.2

texture_contrast: 0.2
brightness: 1
forecast_scale: 1
depth_noise_per_m: 0.002
depth_hole_share: 0
depth_askew_deg: 0
unscanned_per_100m: 0
drop_share: 0
kerb_m: 0.12
lip_m: 0.01
land_scale: 1
