"""Which policy a model gets, at a start, a change or a swap."""
