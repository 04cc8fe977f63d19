"""What the back ends share to speak a protocol of JSON commands, replies and events."""

from typing import Any

Wire = dict[str, Any]
"""A protocol object, as it is sent or received. It never leaves its back end."""
