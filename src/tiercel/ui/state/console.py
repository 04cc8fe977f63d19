"""Console messages and uncaught errors."""

from collections import deque

from msgspec import Struct

from tiercel.core.text import shorten

_KEPT = 5000
_LONGEST_TEXT = 100_000


class ConsoleMessage(Struct, frozen=True):
    """One message. `type` is "log", "warning", "error" and so on, or "pageerror" for an uncaught error."""

    type: str
    text: str
    url: str = ""

    def __str__(self) -> str:
        return f"[{self.type}] {self.text}"


class PageError(Struct, frozen=True):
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

    def add(self, type: str, text: str, url: str) -> None:
        """Record a message. A "pageerror" is recorded in `errors` too."""
        if type == "pageerror":
            self.errors.append(PageError(text.partition("\n    at ")[0], text))
        self.messages.append(ConsoleMessage(type, shorten(text, _LONGEST_TEXT), url))
