# Where the mission wants the robot, in the map frame.
std_msgs/Header header
uint32 id       # 0: no goal, stand still
int32 level
float64 x
float64 y
float64 yaw     # NaN: any heading
uint32 attempt  # counts the recoveries since the robot last made progress
bool looking    # for markers
geometry_msgs/Pose[<=1] dock  # in the odom frame: the last stretch leaves the route, and ends exactly here
string[] through  # the passages that it may enter. The route stops short of any other
string[] shunned  # those that it has given up on
float64[] via     # x, y pairs (m) on the robot's floor, to pass first and without stopping
