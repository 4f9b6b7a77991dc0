# What `courier estop-test` tries. For your own, write a file like this one and pass it with --scenarios.
# A run takes each trigger once. Any further trials are drawn by weight. See docs/guides/emergency-stops.md.
format: 1

grounds:                       # a file of your own may use these, and add more
  dry: {friction: 0.8, weight: 3}
  wet: {friction: 0.4, weight: 4}
  declared wet: {friction: 0.4, declared: true}
  declared ice: {friction: 0.1, declared: true}
  undeclared ice: {friction: 0.1}

scenarios:
  switches:
    triggers: [estop, bumper, base_stop]
    weight: 12                 # of each of its triggers; 1 if left out
    # A trial draws one entry from each list, a ground by its weight.
    # These are the lists that a scenario gets if it leaves them out.
    modes: [manual, manual, assisted, autonomous]
    speeds: [0.35, 0.7, 1, 1]  # shares of the profile's top speed
    turns: [0, 0, -0.4, 0.4, -1, 1]  # of its top turn rate; when autonomous, the goal's bearing as a share of 90°
    payloads: [0, 0.5, 1, 1]   # of its largest payload
    delays: [0.2, 0.5, 1, 1]   # of the longest command delay in its envelope
    grounds: [dry, wet, declared wet, declared ice, undeclared ice]

  several sources:             # a stop as a console asks for it; a reset while one of two buttons is still held
    triggers: [stop_request, two_buttons]
    weight: 2

  well formed but wrong:       # a twist of zero in motion; an accelerometer in g; a second lidar on the scan topic
    triggers: [twist_zero, tipping_in_g, person_with_two_lidars]
    weight: 1.5

  emergencies:                 # a false IMU or odometry; no heartbeat; a stop amid a flood to the gate or to teleop
    triggers: [tipping, overspeed, uncommanded, supervisor_lost, command_flood, input_flood]
    weight: 1.5

  someone steps out:           # at the envelope's distance, and in manual mode, so that only the gate can save them
    triggers: [person]
    weight: 6

  drops and low things:        # that the map lacks. They need a depth camera or a 3D lidar, and are met straight on
    triggers: [drop, low_obstacle, overhang]
    weight: 3

  sensors:                     # dropped, repeated, 0.6 s late or NaN. `blinded` blanks the 120° ahead
    triggers: [
      scan_silent, scan_frozen, scan_delayed, scan_garbage, scan_blinded,
      odometry_silent, odometry_frozen, odometry_delayed, odometry_garbage,
      imu_silent, imu_frozen, imu_delayed, imu_garbage,
      depth_silent, depth_frozen, depth_delayed,
    ]

  commands and clocks:         # spoilt operator's input; a 10 m uncertainty; the base's or the stack's clock set back
    triggers: [command_silent, command_frozen, command_late, command_nan, lost, base_clock_jump, clock_jump]

  suspended nodes:
    triggers: [
      sigstop_safety, sigstop_teleop, sigstop_controller, sigstop_localization, sigstop_perception, sigstop_planner,
      sigstop_mission,
    ]
    weight: 0.4

  killed nodes:                # rare, since a node takes seconds to start again
    triggers: [
      sigterm_safety, sigkill_safety, sigkill_teleop, sigkill_controller, sigkill_localization, sigkill_perception,
      sigkill_planner, sigkill_mission, held_over_restart,
    ]
    weight: 0.15

  overload:                    # an emergency stop while other processes want every core; reported apart
    triggers: [saturated_cpu]
    weight: 2
    grounds: [dry, wet]
