"""What is around the robot, from the lidar, in the odom frame."""
