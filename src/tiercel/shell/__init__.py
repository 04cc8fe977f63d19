"""Lines for POSIX sh: their syntax, values that stay text in them, and failures that they cannot hide."""
