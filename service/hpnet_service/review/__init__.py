"""People label what the model rejects, and audit what it accepts. See docs/reference/review.md."""
