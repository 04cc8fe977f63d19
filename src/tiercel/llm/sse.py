"""Server-sent events, as the HTML standard defines them."""

import re
from collections.abc import Iterator

_OPENING = re.compile(r"\ufeff?[\r\n]*+(?:data|event|id|retry|):")
_DATA_LINE = re.compile(r"[\r\n]data:")


def is_stream(text: str, content_type: str | None = None) -> bool:
    """Whether a body is an event stream.

    The text decides, since errors often come as JSON under a stream's type.
    """
    if _OPENING.match(text):
        return True
    return "event-stream" in (content_type or "") and (not text or _DATA_LINE.search(text) is not None)


def events_in(text: str) -> Iterator[tuple[str, str, bool]]:
    """Each event's name and data, and whether a blank line ended it."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    name = ""
    data: list[str] = []
    lines = text.removeprefix("\ufeff").split("\n")
    if not lines[-1]:
        lines.pop()
    for line in lines:
        if not line:
            if data:
                yield name, "\n".join(data), True
            name, data = "", []
            continue
        field, _, value = line.partition(":")
        if field == "data":
            data.append(value.removeprefix(" "))
        elif field == "event":
            name = value.removeprefix(" ")
    if data or name:
        yield name, "\n".join(data), False


def frame(name: str, data: str, ended: bool = True) -> str:
    """The text of one event."""
    lines = [f"event: {name}"] * bool(name) + [f"data: {line}" for line in data.split("\n")]
    return "\n".join(lines) + "\n\n" * ended
