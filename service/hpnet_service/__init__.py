"""The HTTP service: scheduling, live policy, review queue, storage and metrics."""
