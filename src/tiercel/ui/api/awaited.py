"""What `with ui.expect_...() as result` yields."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from tiercel.core.errors import UsageError

T = TypeVar("T")


class Awaited(Generic[T]):
    """After the block, `value` is the result, and the result's attributes can be read directly too.

    With `wait`, the result can also be awaited inside the block.
    """

    def __init__(self, wait: Callable[[], T] | None = None) -> None:
        self._wait = wait
        self._found: list[T] = []

    def __repr__(self) -> str:
        return repr(self._found[0]) if self._found else "<not available until the block ends>"

    def resolve(self, value: T) -> None:
        """Set the result."""
        self._found.append(value)

    @property
    def value(self) -> T:
        """The result. It is available once the `with` block has ended."""
        if self._wait and not self._found:
            self.resolve(self._wait())
        if not self._found:
            raise UsageError("The value is not available until the with block ends. Read it after the block.")
        return self._found[0]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.value, name)
