# An area, in the map frame.
string name
int32 level
float64[] outline        # x, y pairs (m)
string kind "keep_out"   # or slow, closed, or taught
float64 speed            # m/s, in a slow zone
