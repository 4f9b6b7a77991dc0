# Each episode draws every quantity evenly from its [lowest, highest]. A single number fixes it.
format: 1

friction: [0.6, 1.0]             # between the tyres and the ground
mass_scale: [0.9, 1.1]
payload_share: [0.0, 1.0]        # of the profile's largest payload
wheel_scale: [0.97, 1.03]        # true radius over the one that the encoders assume
wheel_mismatch: [0.0, 0.004]     # between left and right
motor_scale: [0.8, 1.2]
command_delay_s: [0.05, 0.15]
motor_lag_s: 0                   # the time constant with which the wheels follow the firmware's ramp
turn_scale: 1                    # true turn over the one that the wheels' travel implies; less for a skid steer
slip_share: [0.01, 0.025]        # the deviation of the body's travel from what the wheels count
slip_rad_per_m: [0.01, 0.02]     # and of its turn

sensor_delay_s: [0.015, 0.06]    # each reading is late by 60% to 100% of this
stalls_per_minute: [0.5, 2]      # how often each stage but the gate misses its period
stall_s: 0.1                     # by at most this

lidar_noise_m: [0.01, 0.03]
lidar_dropout: [0.0, 0.01]       # share of beams that come back as NaN
lidar_range_m: 30
lidar_rolls: true                # each beam is cast at its own instant
lidar_mixed_share: [0.05, 0.3]   # of edges, at which a return lies between the near surface and the far
lidar_stray_share: [0, 0.0008]   # of beams, which end in thin air 1 to 6 m off
dark_share: [0.0, 0.2]           # of walls and of people, who give no return from more than a few metres
glass_share: 0                   # of the buildings' walls, which answer only head on and at their frames
depth_noise_per_m: [0.002, 0.006]  # a depth camera's error, as a share of the depth, for each metre of it
depth_hole_share: [0.02, 0.12]   # of its pixels, which have no depth
depth_askew_deg: 0.5             # its pitch is off by up to this
gyro_bias_rps: [0.0, 0.01]       # with either sign
gyro_noise_rps: [0.002, 0.006]
gnss_drift_m: 1.5                # for each axis
gnss_drift_time_s: [20, 180]     # how long that error takes to change
gnss_multipath_m: [2.0, 4.0]     # added right beside a building, and fading with distance
gnss_outage_share: [0.0, 0.05]   # of the time
start_error_m: 0.3               # the starting pose that the robot is told is off by up to this much
start_error_deg: 10

wall_offset_m: 0.15              # each mapped thing really stands up to this far from where it is drawn
clutter_per_100m: [4, 10]        # bins, crates and bicycles along the route that the map lacks
unscanned_per_100m: [1, 3]       # and things below or above the lidar's plane, if the robot has a sensor for those
drop_share: 0.5                  # likewise, of episodes with a pit beside the route
kerb_m: [0.10, 0.16]             # along every street
lip_m: [0.0, 0.02]               # what is left of that at a crossing
land_scale: [0.9, 1.1]           # true hills over mapped ones
people: 20
ground_per_person_m2: 12         # at least, so a small place holds fewer. --pedestrians overrules it
ignoring_share: 0.2              # of people, who notice the robot only 0.5 to 1.5 m away
oblivious_share: 0               # of those, who do not notice it until they touch it
runner_share: 0                  # of people
child_share: 0
vehicles_per_minute: 6           # on each street, both ways together
assists: true                    # a simulated operator gives the go-ahead at a crossing when the robot asks
free_wait_s: 60                  # at each crossing, door or lift, this much waiting is not counted against the time limit

texture_contrast: [0.05, 0.5]
brightness: [0.5, 1.1]

weather: clear                   # these two make the ground, the lidar and the camera worse: see docs/guides/simulate.md
time: day
forecast_scale: [0.9, 1.2]       # the grip and the sight that are forecast, over the worst that the weather can bring
visibility_m: 1000               # the lidar gets no return from further off, and the scan does not say so
