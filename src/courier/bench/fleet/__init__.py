"""Benchmarks of dispatch, most of them on a graph-level simulation."""
