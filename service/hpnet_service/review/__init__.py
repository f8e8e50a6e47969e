"""People label what the model rejects, and audit what it accepts. See docs/review.md."""
