"""LLM protocols in one common form, their invariants, and the mock LLM server."""
