"""The JavaScript that runs in pages, and the values that travel to and from it."""

from typing import Any

Json = dict[str, Any]
"""A message to or from our scripts in a page."""
