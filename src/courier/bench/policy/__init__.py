"""Benchmarks of the learned policy: how well it drives in the planar simulator, and how fast it decides."""
