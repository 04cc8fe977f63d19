"""Selectors that heal: a refactor should not break a test, and a missing button must still fail one."""
