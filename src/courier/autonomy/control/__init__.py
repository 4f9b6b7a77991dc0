"""Following a route among people: model-predictive path integral control (Williams and others, 2017)."""
