# To a building: open this door, or bring this lift to a floor, and hold it open. It lapses unless repeated within 2 s.
builtin_interfaces/Time stamp
string name  # as the world file has it
int32 level  # 0 is the ground floor
