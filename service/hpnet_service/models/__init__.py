"""Which model is served under which policy, and how replicas agree on that."""
