"""What the robot is doing: a delivery, a task for its fleet or a drive to a pose, from start to finish."""
