"""Benchmarks of the console and the MCP tools on a real graph, and the endurance run."""
