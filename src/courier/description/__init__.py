"""A robot as other ROS tools describe it, made into a profile."""
