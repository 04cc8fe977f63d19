"""One user goal, followed across commands, pages and requests."""
