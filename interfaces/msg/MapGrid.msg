# A map in the making, as in nav_msgs/OccupancyGrid, with its tie to the Earth.
std_msgs/Header header
geometry_msgs/Pose origin
float64 resolution
uint32 width
int8[] cells
float64[] track     # the stamp, x, y and yaw of each keyframe, oldest first
float64[<=2] datum  # the latitude and longitude of the map frame's origin; empty without GNSS
