# Who drives, what the operator asks for, and what the robot makes of it.
std_msgs/Header header
string level               # manual, assisted or autonomous
float64 help               # from 0 to 1
string source              # console, joystick or topic. Empty: nobody gives input
geometry_msgs/Twist asked
geometry_msgs/Twist given  # to the safety gate
Intent[] intents           # likeliest first
string reason              # why input is being ignored
