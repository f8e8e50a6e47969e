"""Data sets that a list, such as a CSV, labels."""
