"""The stop rig: drive up to speed, inject a fault, and measure from outside the gate how the robot stops."""
