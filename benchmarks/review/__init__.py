"""The review queue, the audit alarm, and what reviewing gains."""
