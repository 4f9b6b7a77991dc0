"""Benchmarks on real scans: of the people tracker, and of the simulated lidar."""
