"""Formats console messages and uncaught errors."""

import re
import time
from functools import partial
from typing import Any

from tiercel.ui.js.stacks import with_frames
from tiercel.ui.state.console import Source
from tiercel.ui.wire import Wire

_THROWN = re.compile(r"\w*(Error|Exception)\b|uncaught exception: ")
_LISTS, _RECORDS = ("array", "set", "nodelist", "htmlcollection"), ("object", "map")
_TYPES = {"warn": "warning", "group": "startGroup", "groupCollapsed": "startGroupCollapsed"}


def _value(logged: Wire) -> Any:
    kind, value = logged["type"], logged.get("value")
    if kind in _LISTS:
        return [*map(_value, value or ())]
    if kind in _RECORDS:
        return {key if isinstance(key, str) else str(_value(key)): _value(item) for key, item in value or ()}
    return float(value) if kind == "number" and isinstance(value, str) else value


def _show(logged: Wire, depth: int = 0) -> str:
    kind, value = logged["type"], logged.get("value")
    if kind in _LISTS:
        return (
            f"Array({len(value or ())})" if depth else f"[{', '.join(_show(one, 1) for one in value or ())}]"
        )
    if kind == "object" and not depth:
        return "{" + ", ".join(f"{key}: {_show(item, 1)}" for key, item in value or ()) + "}"
    if kind == "node":
        return str((value or {}).get("localName", kind))
    if kind in ("string", "number", "bigint", "date"):
        return str(value)
    return str(value).lower() if kind == "boolean" else kind.replace("object", "Object")


def message(entry: Wire, page: object) -> tuple[str, str, Source]:
    """The type, the text and the source of a log entry."""
    callers = (entry.get("stackTrace") or {}).get("callFrames") or []
    top, arguments, text = (callers or [{}])[0], entry.get("args", ()), entry["text"] or ""
    where = top.get("url", ""), top.get("lineNumber", 0), top.get("columnNumber", 0)
    source = Source(page, *where, time.time() * 1000, [partial(_value, one) for one in arguments])
    if entry["type"] == "console":
        has_error = any(
            one["type"] == "error" for one in arguments
        )  # only Firefox's own text has its message
        shown = text if has_error or not arguments else " ".join(map(_show, arguments))
        return _TYPES.get(entry["method"]) or entry["method"], shown, source
    if text.startswith("Content-Security-Policy:") or not (callers or _THROWN.match(text)):
        return "error", text, source  # the browser's own complaint
    places = [
        (one["functionName"] or "", f"{one['url']}:{one['lineNumber'] + 1}:{one['columnNumber'] + 1}")
        for one in callers
    ]
    return "pageerror", with_frames(text.removeprefix("uncaught exception: "), places), source
