"""The `courier bench` commands."""
