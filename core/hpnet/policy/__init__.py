"""From what a person asks for to a threshold, by replaying records."""
