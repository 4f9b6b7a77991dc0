# Who should drive, and with how much help.
builtin_interfaces/Time stamp
string level       # manual, assisted, or autonomous to hand the robot back
float64 help -1.0  # from 0 to 1. Negative: as it is
