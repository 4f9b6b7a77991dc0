"""Benchmarks of what meets a real base: the doctor, identification, and a first drive with each profile."""
