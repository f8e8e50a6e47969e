"""A user's own classifier, kept as it is."""
