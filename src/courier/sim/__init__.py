"""The simulated world. Its truth goes to scoring and display, never to a stage."""
