"""Parity: does a new version of an LLM gateway do what the old one did, and are both right?"""
