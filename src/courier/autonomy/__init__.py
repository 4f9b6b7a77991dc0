"""The robot's software: `stack.py` and `schedule.py` run the eight stages. It knows nothing of ROS or the simulator."""
