"""`hpnet review label-studio`. Start at `sync.py`."""
