# One stretch of a route.
string kind       # drive, door, lift, crossing or narrow
string name       # of that passage
int32 level
float64[] points  # x, y pairs in the map frame (m)
