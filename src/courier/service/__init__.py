"""A running fleet's front desk: its HTTP API, its console page, and tools for language-model agents."""
