"""Benchmarks of stopping: the `courier stop` command, and braking in each weather."""
