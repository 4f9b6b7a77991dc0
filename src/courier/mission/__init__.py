"""What the robot is doing: a delivery or a drive to a pose, from start to finish."""
