"""Manual load on a command."""
