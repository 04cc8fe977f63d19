"""Reads a page as a tree, and generates a locator for any of its elements."""
