# The fields, their types and their order are those of Nav2 on Jazzy.
std_msgs/Header header
CostmapMetaData metadata
uint8[] data
