"""Benchmarks of the planners: grid A*, RRT*, and routes on OpenStreetMap exports."""
