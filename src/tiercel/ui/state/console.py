"""Console messages and uncaught errors."""

from collections import deque
from collections.abc import Callable, Sequence
from time import monotonic
from typing import Any

from msgspec import Struct, field

from tiercel.core.text import shorten

_KEPT = 5000
_LONGEST_TEXT = 100_000


class Source(Struct, frozen=True):
    """Where and when a message was logged. Lines and columns count from 0, and `time` is in milliseconds."""

    page: Any = None
    url: str = ""
    line: int = 0
    column: int = 0
    time: float = 0
    arguments: Sequence[Callable[[], Any]] = ()
    """For each value that was logged, a function that reads it from the page."""
    clock: float = field(default_factory=monotonic)


class ConsoleMessage(Struct, frozen=True, dict=True):
    """One message. `type` is "log", "warning", "error" and so on, or "pageerror" for an uncaught error."""

    type: str
    text: str
    url: str = ""

    def __str__(self) -> str:
        return f"[{self.type}] {self.text}"


class PageError(Struct, frozen=True, dict=True):
    """An exception or a promise rejection that the page did not handle."""

    message: str
    stack: str

    def __str__(self) -> str:
        return self.stack


class Console:
    """The latest messages and errors of one test."""

    def __init__(self) -> None:
        self.messages: deque[ConsoleMessage] = deque(maxlen=_KEPT)
        self.errors: deque[PageError] = deque(maxlen=_KEPT)

    def add(self, type: str, text: str, source: Source) -> tuple[str, ConsoleMessage | PageError]:
        """Record a message, and return its event. A "pageerror" is recorded in `errors` too."""
        message = ConsoleMessage(type, shorten(text, _LONGEST_TEXT), source.url)
        vars(message)["source"] = source
        self.messages.append(message)
        if type != "pageerror":
            return "console", message
        error = PageError(text.partition("\n    at ")[0], text)
        vars(error)["source"] = source
        self.errors.append(error)
        return "pageerror", error


def source_of(entry: ConsoleMessage | PageError) -> Source:
    """It is not a field, so that entries compare and print by what they say."""
    return vars(entry)["source"]  # type: ignore[no-any-return]
