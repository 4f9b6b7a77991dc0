# An area, in the map frame.
string name
int32 level
float64[] outline  # x, y pairs (m)
