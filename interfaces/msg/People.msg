# Tracked people in the odom frame. Row i of each array is one person.
std_msgs/Header header
int32[] ids
float64[] positions       # x, y pairs (m)
float64[] velocities      # x, y pairs (m/s)
float64[] position_sigma  # m
float64[] velocity_sigma  # m/s: how fast the prediction's uncertainty grows
