"""The way of a request's images to their answers."""
