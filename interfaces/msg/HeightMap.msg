# The ground round the robot, in the odom frame: 48 rows of 48 cells, from the south-west.
std_msgs/Header header
float64[2] corner   # x, y (m)
float64 cell        # m
int32[] footings    # 0 unseen, 1 drivable, 2 step, 3 drop, 4 overhang
float64[] heights   # above the robot (m), or NaN
