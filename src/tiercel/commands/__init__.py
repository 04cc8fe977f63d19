"""The `tiercel` command. Each module parses, calls and shows; the logic lives below."""
