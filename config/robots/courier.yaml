# The default robot: a differential drive with a locking compartment.
format: 1
name: courier

body:                        # a box centred between the drive wheels
  length_m: 0.70
  width_m: 0.55
  height_m: 0.55
  mass_kg: 35
  max_payload_kg: 12
  wheel_radius_m: 0.10
  wheel_track_m: 0.48
  wheel_torque_nm: 10        # for each wheel
  battery_wh: 480

limits:                      # what the controller may ask for, and the base's own ramps
  speed_mps: 1.5
  reverse_mps: 1.0           # its lidar sees all round, and it backs away from people who do not stop
  turn_rate_rps: 1.8
  acceleration_mps2: 1.8
  deceleration_mps2: 2.6
  turn_acceleration_rps2: 4.5

envelope:                    # the worst case, which the safety gate allows for
  braking_mps2: 2.2          # with a full payload on ground of min_friction
  min_friction: 0.4
  max_delay_s: 0.3           # from a command leaving the gate to the wheels answering
  margin_m: 0.04             # kept between the body and anything that the lidar sees
  watchdog_s: 0.5            # the base brakes by itself after this long without a command

terrain:                     # the worst ground that it can take
  step_m: 0.04               # a lowered kerb is up to 0.03
  slope_deg: 8
  smoothness: intermediate   # on OpenStreetMap's scale: as a wheelchair needs

lidar: {frame: lidar, z_m: 0.30, beams: 360, field_of_view_deg: 360, rate_hz: 10, range_min_m: 0.1, range_max_m: 30}
imu: {frame: imu, z_m: 0.20}
gnss: {frame: gnss, x_m: -0.20, z_m: 0.60, rate_hz: 5}
camera: {frame: camera, x_m: 0.36, z_m: 0.45, width_px: 320, height_px: 240, field_of_view_deg: 80, rate_hz: 5}
depth:                       # with the view of a RealSense D435, tilted so that it still sees what is as high as the lid
  {frame: depth, x_m: 0.35, z_m: 0.50, pitch_deg: 24, field_of_view_deg: 87, vertical_view_deg: 58, width_px: 64, height_px: 80,
   rate_hz: 10, range_min_m: 0.2, range_max_m: 6}

ros:                         # generic.yaml lists all that this section can say
  command_type: TwistStamped # or Twist
