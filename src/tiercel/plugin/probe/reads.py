"""Notes which files pytest imported or read."""
