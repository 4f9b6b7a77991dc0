# The stack's settings. To change a few, put just those keys in a file of your own and pass it with --settings.
# Anything that belongs to one robot, such as its size, speed and braking, is in its profile under robots/.
format: 1

localization:
  map_error_m: 0.12            # how far a real wall typically is from where the map draws it
  gnss_drift_m: 2.0            # the least that the receiver's error is taken to wander, for each axis
  gnss_drift_time_s: 60        # how long that error takes to change
  slow_sigma_m: 0.6            # beyond this position uncertainty the robot slows down
  lost_sigma_m: 5.0            # and at this one it stops

perception:
  cell_m: 0.05
  reach_m: 12                  # the obstacle grid rolls with the robot, and ends this far from it
  memory_s: 40                 # how long an obstacle that is out of sight is remembered
  person_radius_m: 0.2
  coast_s: 1.5                 # how long a hidden person is still predicted
  weights: null                # a file from `courier train-people`, in place of the shipped classifier
  other_robots: false          # track things of the robot's own size too, and slow down near them. A fleet turns it on
  marker_size_m: 0.25          # the side of the black square of each docking marker

planning:
  planner: astar               # or rrt. With astar, RRT* still takes over where the grid plan fails
  window_m: 24                 # the side of the square in which the route is refined at full resolution
  comfortable_clearance_m: 0.7 # from the body; passing closer costs more
  keep_side: right             # of a footpath: right, left or none
  rrt_iterations: 3000

control:
  controller: mpc              # or policy, or hybrid: the policy proposes, and the MPC has the last word
  weights: null                # a file from `courier train`, in place of the shipped policy
  samples: 800
  steps: 56                    # of 50 ms
  predict_people: true         # false treats everyone as standing still
  speed_among_people_mps: 1.15 # that it prefers while anyone is within 4 m
  personal_space_m: 0.6        # kept between the body and a person
  berth_m: 0.9                 # and this much more, where there is room, from someone who strides
  comfort: 1.0                 # scales the cost of acceleration, jerk and turning
  courtesy: 1.0                # and that of entering the space and the berth above. `courier prefer` fits both

teleop:
  help: 1.0                    # how strongly assisted driving steers at first, from 0 to 1
  joystick:                    # positions in sensor_msgs/Joy. These suit any pad under ROS's game_controller_node
    drive_axis: 1              # the left stick
    turn_axis: 0
    dead_man_button: 9         # the left shoulder button: the stick counts only while it is held
    dead_zone: 0.1             # of each axis

safety:
  scan_timeout_s: 0.25         # a sensor that is silent for longer stops the robot
  odometry_timeout_s: 0.2      # both grow for a robot whose profile has slower or later sensors
  command_timeout_s: 0.25
  supervisor_timeout_s: null   # give a time to require a heartbeat on the `supervisor` topic
  max_tilt_deg: 25
  unarmed_speed_mps: 0.3       # of a real robot until `courier arm`, and never more than half its top speed

mission:
  arrival_m: 0.12
  loading_s: 1.0               # standing open at the pickup, before the compartment locks
  stall_s: 5                   # this long without progress starts a recovery
  max_recoveries: 8            # in a row, before the job fails
  recipient_wait_s: 300
  max_wrong_codes: 5
  compartments: 1              # each has its own lock, and takes one parcel
  stop_on_missed_waypoint: false  # for Nav2's follow_waypoints. Otherwise it goes on to the next

handover:                      # in a fleet or a study. These are estimates: time your own people
  loading_s: 45                # the robot stands open for a sender
  coming_s: 60                 # on average, until a recipient has come out and opened it
  unloading_s: 15              # and then it stands open for them

plugins:                       # your own classes, as FILE.py:CLASS or MODULE:CLASS. See docs/plugins.md
  planner: null
  controller: null
  sensor: null                 # a simulated one, beside those of the profile
