"""What `with ui.expect_...() as thing` gives."""

from typing import Any, Generic, TypeVar

from tiercel.core.errors import UsageError

T = TypeVar("T")


class Awaited(Generic[T]):
    """After the block, `value` is the thing, and this stands in for it too."""

    def __init__(self) -> None:
        self._found: list[T] = []

    def __repr__(self) -> str:
        return repr(self._found[0]) if self._found else "<not there until the block ends>"

    def resolve(self, value: T) -> None:
        self._found.append(value)

    @property
    def value(self) -> T:
        if not self._found:
            raise UsageError("It is not there until the with block ends. Read it after the block.")
        return self._found[0]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.value, name)
