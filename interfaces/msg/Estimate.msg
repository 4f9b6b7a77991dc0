# Where the robot believes it is, in the map frame.
std_msgs/Header header
int32 level
geometry_msgs/PoseWithCovariance pose
geometry_msgs/Pose odom_pose  # the same instant in the odom frame: the pair gives map -> odom
string health                 # good, degraded or lost
string reason                 # why it is not good
float64[2] map_shift          # how far the walls about it truly stand from the map's, in x and y. The pose goes by them
