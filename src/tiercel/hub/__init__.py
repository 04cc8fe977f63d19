"""Extension hubs: an installer, a check of its whole chain, and a local hub."""
