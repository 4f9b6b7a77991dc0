# Wet ground, a slow base, poor sensors, a poor map and twice the crowd. default.yaml says what each key means.
format: 1

friction: [0.4, 1.0]
mass_scale: [0.85, 1.15]
payload_share: [0.0, 1.0]
wheel_scale: [0.95, 1.05]
wheel_mismatch: [0.0, 0.008]
motor_scale: [0.7, 1.2]
command_delay_s: [0.05, 0.3]
slip_share: [0.02, 0.05]
slip_rad_per_m: [0.02, 0.04]

sensor_delay_s: [0.015, 0.12]
stall_s: 0.3

lidar_noise_m: [0.01, 0.03]
lidar_dropout: [0.02, 0.15]
lidar_range_m: 15
lidar_mixed_share: [0.2, 0.5]
lidar_stray_share: [0.0005, 0.005]
dark_share: [0.1, 0.4]
glass_share: [0.05, 0.2]
depth_noise_per_m: [0.004, 0.008]
depth_hole_share: [0.08, 0.16]
depth_askew_deg: 1
gyro_bias_rps: [0.0, 0.02]
gyro_noise_rps: [0.004, 0.01]
gnss_drift_m: 1.5
gnss_multipath_m: 15
gnss_outage_share: [0.1, 0.4]
start_error_m: 0.3
start_error_deg: 10

wall_offset_m: 0.7
clutter_per_100m: [8, 16]
unscanned_per_100m: [3, 6]
drop_share: 1
people: 40
ground_per_person_m2: 6
ignoring_share: 0.2
oblivious_share: 0.5
runner_share: 0.05
child_share: 0.05

texture_contrast: [0.05, 0.8]
brightness: [0.2, 1.2]
