"""The 2D scan matcher: a correlative search finds the place to within a cell, and ICP does the rest."""
