"""Benchmarks of localization and mapping, mostly on real recordings."""
