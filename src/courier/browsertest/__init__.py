"""A real browser at the console of a real graph, for `courier bench console` and the tests."""
