"""A Wiener filter constrained by a sparse speech dictionary, tuned and as published."""
