"""Reading ROS bags, and replaying them through the stages."""
