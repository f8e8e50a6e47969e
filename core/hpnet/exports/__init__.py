"""Tables and class folders that are written for people to open."""
