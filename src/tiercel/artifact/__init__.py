"""Checks of what was built, rather than of its source."""
