"""The console's messages, and the errors that no script caught."""

import re
from collections import deque

from msgspec import Struct

from tiercel.ui.connection import Wire
from tiercel.ui.cuts import shorten

_KEPT = 5000
_LONGEST_TEXT = 100_000
_SHORTEST_ELIDED = 50


class ConsoleMessage(Struct, frozen=True):
    type: str
    """log, info, warning, error, debug and so on. An uncaught error is a pageerror."""
    text: str
    url: str = ""

    def __str__(self) -> str:
        return f"[{self.type}] {self.text}"


class PageError(Struct, frozen=True):
    message: str
    stack: str

    def __str__(self) -> str:
        return self.stack


def _member(member: Wire) -> str:
    """The browser cuts the middle out of a long text, which could leave the two ends of a secret."""
    text = str(member.get("value", ""))
    return "…" if len(text) >= _SHORTEST_ELIDED and "…" in text else text


def _show(value: Wire) -> str:
    if isinstance(value.get("value"), str):
        return str(value["value"])
    preview = value.get("preview")
    if preview and value.get("subtype") in (None, "array"):
        more = ["…"] if preview["overflow"] else []
        if value.get("subtype"):
            return f"[{', '.join([*map(_member, preview['properties']), *more])}]"
        pairs = [f"{one['name']}: {_member(one)}" for one in preview["properties"]]
        return f"{{{', '.join(pairs + more)}}}"
    if "value" in value and "description" not in value:
        return "null" if value["value"] is None else str(value["value"]).lower()
    return str(value.get("description", value["type"]))


def thrown(details: Wire) -> str:
    """An exception with its stack, without the frames of our own scripts."""
    text = _show(details["exception"]) if "exception" in details else details["text"]
    text = re.sub(r"eval at runScript \([^)]*\), <anonymous>", "the test's script", text)
    return re.sub(r"\n    at (.*tiercel:.*|eval \(<anonymous>\)|<anonymous>:1:\d+)(?=\n|$)", "", text)


class Console:
    def __init__(self) -> None:
        self.messages: deque[ConsoleMessage] = deque(maxlen=_KEPT)
        self.errors: deque[PageError] = deque(maxlen=_KEPT)

    def handle(self, method: str, params: Wire) -> None:
        if method == "Runtime.consoleAPICalled":
            callers = params.get("stackTrace", {}).get("callFrames") or [{"url": ""}]
            self._add(params["type"], " ".join(map(_show, params["args"])), callers[0]["url"])
        elif method == "Log.entryAdded" and params["entry"]["source"] != "worker":
            entry = params["entry"]
            self._add(entry["level"], entry["text"], entry.get("url", ""))
        elif method == "Runtime.exceptionThrown":
            details = params["exceptionDetails"]
            stack = thrown(details)
            self.errors.append(PageError(stack.partition("\n    at ")[0], stack))
            self._add("pageerror", stack, details.get("url", ""))

    def _add(self, type: str, text: str, url: str) -> None:
        self.messages.append(ConsoleMessage(type, shorten(text, _LONGEST_TEXT), url))
