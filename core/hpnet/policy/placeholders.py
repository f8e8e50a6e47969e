"""Labels that name no class. An image that has one is an error if it is accepted.

A review export gives them to audits, as labels and as folder names. No model may learn them.
"""

NO_CLASS = "(none of these)"
"""A person found that the image fits no class."""
UNKNOWN = "(unknown)"
"""Nobody labelled the image: it was skipped, or it expired."""
ERASED = "(erased)"
"""The folder, in an export's table, of the audits that have no file since an erasure."""

PLACEHOLDERS = frozenset({NO_CLASS, UNKNOWN})
