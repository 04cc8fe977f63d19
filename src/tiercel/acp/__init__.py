"""The Agent Client Protocol: a client, conformance checks, a smoke test and a fake agent."""
