"""Making a map while finding the robot on it. Only mapping loads GTSAM."""
