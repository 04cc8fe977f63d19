"""The back end for Chromium and its webviews, over the Chrome DevTools Protocol."""

from typing import Any

Wire = dict[str, Any]
"""A protocol object, as it is sent or received. It never leaves this package."""
