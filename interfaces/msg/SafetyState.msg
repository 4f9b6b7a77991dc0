# What the safety gate is doing, and why.
builtin_interfaces/Time stamp
string mode        # clear, slowed, protective_stop or emergency_stop
string cause       # a fixed word for programs, such as obstacle or estop
string reason      # the same for people
float64 speed_cap  # m/s, for driving by the map
bool taken_over    # an operator has the robot, so the controller's commands do not count
float64 friction   # of the ground, as declared. NaN: nobody has declared any
bool armed         # false: every command is held to a walking pace, until someone calls `arm`
bool shadow        # someone else drives, and the gate only says what it would command
