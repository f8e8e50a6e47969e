"""Recognising each file format, and reading its header and pixels."""
