"""How the robot moves, and the ground that it sweeps. The controller, the gate and the simulated base share it."""
