# The ArUco markers in one camera frame, in base_link. A pose's x axis points out of the marker's face.
std_msgs/Header header
int32[] ids
geometry_msgs/PoseWithCovariance[] poses
