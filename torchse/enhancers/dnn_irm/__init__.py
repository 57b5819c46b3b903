"""A feed-forward estimator of the ideal ratio mask."""
