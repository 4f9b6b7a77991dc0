"""The benchmarks of `courier doctor` and `courier identify`: bases with planted faults and hidden values."""
