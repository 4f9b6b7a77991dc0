# A named place, in the map frame.
string name
int32 level
float64 x
float64 y
