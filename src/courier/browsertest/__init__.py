"""Rigs at the console of a real graph: a browser for `courier bench console` and the tests, and `bench soak`."""
