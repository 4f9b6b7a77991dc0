"""Running one delivery or one fleet in a process, with its log, metrics and report."""
