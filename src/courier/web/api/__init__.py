"""A running fleet's HTTP API, which its page uses too."""
