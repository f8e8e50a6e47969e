"""Data sets that folders or IDX files label."""
