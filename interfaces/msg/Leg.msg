# One stretch of a route.
string kind       # drive
int32 level
float64[] points  # x, y pairs in the map frame (m)
