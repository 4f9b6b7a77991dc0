"""The ways in which a job can fail: a fixed word for programs, and what it means."""

FAILURES = {
    "goal_outside_map": "the goal is outside the map",
    "goal_occupied": "the goal is in an obstacle or a hazard",
    "start_outside_map": "the robot is outside the map",
    "in_hazard": "the robot is inside a hazard zone, and needs help",
    "off_path": "the robot is off the paths, and needs help",
    "no_path": "there is no way through",
    "no_progress": "the robot is stuck",
    "lost": "the robot does not know where it is",
    "door_failed": "a door did not open",
    "lift_failed": "the lift is not working",
    "trapped": "the robot is trapped in the lift, and needs help",
    "blind_crossing": "the robot cannot see enough of the road to cross it, and nobody came to help",
    "no_gap": "there was no gap in the traffic",
    "way_taken": "another robot did not clear the way",
    "low_battery": "the battery would not last the delivery",
    "not_charging": "the battery is not charging",
    "no_parcel": "that parcel is not aboard",
    "no_room": "every compartment is taken",
    "no_recipient": "nobody came to open the compartment",
    "wrong_code": "too many wrong codes were tried",
    "cancelled": "it was cancelled",
}
HOPELESS = {"goal_outside_map", "goal_occupied", "start_outside_map", "in_hazard"}  # trying again would not help
NEED_HELP = {"start_outside_map", "in_hazard", "off_path", "no_progress", "lost", "trapped", "not_charging"}
# After these the robot is sound, and only the way or the recipient has let it down.
SEND_BACK = {"door_failed", "lift_failed", "no_gap", "blind_crossing", "way_taken", "no_recipient", "wrong_code"}
