"""Gains from the tracked noise alone."""
