"""The benchmark of shared autonomy, with its simulated operators."""
