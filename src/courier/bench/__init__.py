"""Every benchmark and baseline, by subject, on one runner. Only `courier.cli` imports it."""
