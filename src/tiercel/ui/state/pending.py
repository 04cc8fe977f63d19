"""The result of a command that may still be running."""

from abc import ABC, abstractmethod
from typing import Any

from tiercel.ui.errors import UiError


class Pending(ABC):
    """Several can be in flight at once. Wait for one with `Page.finish`."""

    name: str
    """What to call the command in an error message."""
    done = False
    error: UiError | None = None
    is_input = False

    @abstractmethod
    def value(self) -> Any:
        """What its script returned, as JSON, or None. Raises `JsError` if the script threw."""
