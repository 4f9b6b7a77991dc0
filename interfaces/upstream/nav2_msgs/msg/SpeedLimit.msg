# The fields, their types and their order are those of Nav2 on Jazzy.
std_msgs/Header header
bool percentage
float64 speed_limit
