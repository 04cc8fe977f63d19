"""A valid agent for testing clients. Until it has answered `initialize`, it imports next to nothing."""
