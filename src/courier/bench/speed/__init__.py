"""How fast the stack runs, and how fast a world opens."""
