"""The way of labels back to the application."""
