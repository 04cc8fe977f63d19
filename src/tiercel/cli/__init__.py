"""Drives command-line programs, watches what they do, and checks their contracts."""
