"""The one way in for sensor readings, for the gate, the stages and the bag commands."""
