"""The robot's prior map. Nothing here is the simulator's truth."""
