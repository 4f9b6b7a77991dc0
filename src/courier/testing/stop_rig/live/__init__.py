"""`estop-test --live`: slow trials on a running robot, measured by its own odometry and scan. It needs no simulator."""
