"""The ROS 2 host: topics, thin nodes round the stages, and the processes that they run in."""
