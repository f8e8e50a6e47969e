"""The way of rejected and audited images into the queue."""
