# The default ranges, with a full crowd however small the place, a fifth of whom never notice the robot,
# nobody to help, no allowance for waits, and nothing in the way that a planar lidar misses.
format: 1

unscanned_per_100m: 0
drop_share: 0
people: 20
ground_per_person_m2: 0
ignoring_share: 0.2
oblivious_share: 1
assists: false
free_wait_s: 0
