"""The HTTP routes. They hold no logic."""
