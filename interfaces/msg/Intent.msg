# Somewhere that the operator may be heading for.
string name
float64 x  # m, in the odom frame. NaN: none of the others
float64 y
float64 probability
