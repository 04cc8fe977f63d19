"""What one test has recorded: steps, console messages, requests, modals and events."""
