"""Checking the promise on a random sample of traffic."""
