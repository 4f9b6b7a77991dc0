"""Benchmarks in which one robot drives itself: deliveries, clutter, crowds, crossings and docking."""
