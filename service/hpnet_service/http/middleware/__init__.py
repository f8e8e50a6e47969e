"""What lies around every route. Start at `requests.py`."""
