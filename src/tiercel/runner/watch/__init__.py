"""`tiercel run --watch`. File events only wake it up: what runs is decided from content, as in the cache."""
