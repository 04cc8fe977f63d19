"""The trace of a failed test: its steps, the page at each, and what happened meanwhile."""
