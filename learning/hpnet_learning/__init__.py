"""Learning from the review queue, and taking over from people as the evidence allows."""
