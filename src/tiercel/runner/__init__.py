"""Runs layers, and keeps their receipts and history."""
