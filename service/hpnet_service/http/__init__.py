"""Requests and responses: who may ask, and how bodies are read."""
