"""A delivery service: orders, and the robots that share them."""
