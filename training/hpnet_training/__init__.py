"""Data sets, networks, recipes, export, calibration and reports."""
