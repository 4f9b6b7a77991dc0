"""The nodes. Each converts, calls and publishes."""
