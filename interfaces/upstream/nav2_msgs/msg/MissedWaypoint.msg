# The fields, their types and their order are those of Nav2 on Jazzy.
uint32 index
geometry_msgs/PoseStamped goal
uint16 error_code
