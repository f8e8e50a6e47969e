"""Putting networks, records and a policy together as a bundle."""
