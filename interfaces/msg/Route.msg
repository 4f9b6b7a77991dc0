# The planner's answer to a goal: legs to follow, or why there are none.
std_msgs/Header header
uint32 goal_id
Leg[] legs
string failure
