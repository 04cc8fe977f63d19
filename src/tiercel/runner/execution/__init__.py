"""Runs one layer's command, and decides its verdict."""
