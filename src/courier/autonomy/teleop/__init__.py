"""Driving by hand: the operator's input, and the help that the robot gives."""
