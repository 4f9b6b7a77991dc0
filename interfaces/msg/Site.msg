# All the places and all the keep-out zones as they now stand. They replace the world's own.
std_msgs/Header header
Spot[] places
Zone[] keep_out
