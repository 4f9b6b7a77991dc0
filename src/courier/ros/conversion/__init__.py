"""Our dataclasses to and from ROS messages."""
