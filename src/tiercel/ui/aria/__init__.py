"""Aria snapshots: the accessibility tree as text, and templates that it must match."""
