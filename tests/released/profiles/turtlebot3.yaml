# A ROBOTIS TurtleBot 3 Burger on ROS 2 Jazzy. It has not run on the real robot.
# Sources: the e-Manual's specifications and its LDS-02 page; in ROBOTIS-GIT/turtlebot3, burger.yaml, the Burger's URDF and
# turtlebot3_node; and ROBOTIS-GIT/ld08_driver. Ramps, braking, torque and delays are estimates: `courier identify` finds yours.
# A Waffle Pi is 0.306 m wide, reaches further behind its axle, and does 0.26 m/s and 1.82 rad/s.
format: 1
name: turtlebot3

body:
  length_m: 0.204            # it is 0.138 m long, but its tail is 0.102 m behind the axle, on which the box is centred
  width_m: 0.178
  height_m: 0.192
  mass_kg: 1.0
  max_payload_kg: 0.5        # a parcel that will not topple it. ROBOTIS rates it for 15 kg
  wheel_radius_m: 0.033
  wheel_track_m: 0.160
  wheel_torque_nm: 1.0
  battery_wh: 20

limits:
  speed_mps: 0.22
  reverse_mps: 0.15
  turn_rate_rps: 1.8         # it can do 2.84, but turns too far within one scan
  acceleration_mps2: 0.8
  deceleration_mps2: 1.0
  turn_acceleration_rps2: 3.2

envelope:
  braking_mps2: 0.8
  min_friction: 0.4
  max_delay_s: 0.25
  margin_m: 0.07             # so that nothing gets nearer to the lidar than the 0.16 m from which an LDS-02 sees
  watchdog_s: 0.5            # only the simulator's. turtlebot3_node has no timeout: the wheels keep the last command

lidar:                       # an LDS-02. An LDS-01 needs no change here
  {frame: base_scan, x_m: -0.032, z_m: 0.182, beams: 360, field_of_view_deg: 360, rate_hz: 5, range_min_m: 0.12,
   range_max_m: 8, latency_s: 0.25, zero_is_no_return: true}
imu: {frame: imu_link, x_m: -0.032, z_m: 0.078}
odometry: {rate_hz: 20, latency_s: 0.15}

ros:
  command_type: TwistStamped # Twist on Humble, or with enable_stamped_cmd_vel: false
  topics:
    imu: imu
    base_stop: sensor_state
    tf: /tf                  # under a namespace it keeps the global tf, and puts the namespace into each frame's name
    tf_static: /tf_static
  frames: {odom: odom, base: base_footprint}
  base_stop: {type: turtlebot3_msgs/msg/SensorState, field: torque, stopped_when: false}  # it has no stop button
  battery_full: 100
