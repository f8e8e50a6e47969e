"""Listening on a port, in one process or several."""
