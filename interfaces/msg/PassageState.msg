# From a building: how a door or a lift stands. It is sent at least twice a second while it is requested.
builtin_interfaces/Time stamp
string name
int32 level           # where the lift is. -1: between floors
bool open             # fully, and held so for as long as it is requested
bool in_service true  # false spares the robot its wait
