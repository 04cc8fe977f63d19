"""Finds elements, waits for them and acts on them, in the same way on every back end."""
