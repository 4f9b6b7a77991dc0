"""System identification: the delays, ramps, scales and noise of a base, from a recorded drive."""
