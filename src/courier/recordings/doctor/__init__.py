"""`courier doctor`: one set of checks, over evidence from a bag or from a live graph."""
