"""`default`: a network on bands of the short-time spectrum."""
