"""Images: reading them, counting the pixels that differ, and saying where."""
