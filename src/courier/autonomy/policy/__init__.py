"""The learned policy, as the robot runs it."""
