"""The `hpnet` command."""
