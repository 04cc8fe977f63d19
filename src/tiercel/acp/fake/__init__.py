"""A valid agent for testing clients. It imports almost nothing until it has answered `initialize`."""
