"""Gradient training on Lightning, and its records. Nothing here knows a particular model."""
