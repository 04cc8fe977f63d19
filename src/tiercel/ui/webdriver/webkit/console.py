"""Formats console messages and uncaught errors."""

import re
from typing import Any

from tiercel.ui.backend.page import Page
from tiercel.ui.js.stacks import with_frames
from tiercel.ui.webdriver.webkit.network import Send
from tiercel.ui.wire import Wire

_NO_FILE = ("", "web-inspector:", "[native code]")
_REJECTION = "Unhandled Promise Rejection: "
_REFUSED_LOAD = re.compile(
    r"due to access control checks\.$|^(Origin \S+ is not allowed by|Cross-origin redirection"
    r"|Cross origin requests|Preflight response|Request header field"
    r"|Method \w+ is not allowed by|Cannot use wildcard in)"
)
"""WebKit logs these as it does an exception, though nothing was thrown."""


def _show(value: Wire) -> str:
    if isinstance(value.get("value"), str):
        return str(value["value"])
    preview = value.get("preview")
    if preview and value.get("subtype") in (None, "array") and value.get("className") != "Window":
        members, more = preview.get("properties", []), ["…"] * preview.get("overflow", False)
        if value.get("subtype"):
            return f"[{', '.join([*map(_member, members), *more])}]"
        return f"{{{', '.join([*(one['name'] + ': ' + _member(one) for one in members), *more])}}}"
    if "value" in value and "description" not in value:
        return "null" if value["value"] is None else str(value["value"]).lower()
    return str(value.get("description", value["type"]))


def _member(member: Wire) -> str:
    """The browser cuts a long string short, which could leave the start of a secret."""
    text = str(member.get("value", member.get("valuePreview", {}).get("description", "")))
    return "…" if "…" in text else text


def read(message: Wire) -> tuple[str, str]:
    """Its type and its text."""
    text, level = message["text"], message["level"]
    if message["source"] == "javascript" and level == "error" and not _REFUSED_LOAD.search(text):
        frames = message.get("stackTrace", {}).get("callFrames", ())
        callers = [
            (one["functionName"], f"{one['url']}:{one['lineNumber']}:{one['columnNumber']}")
            for one in frames
            if one["url"][:14] not in _NO_FILE
        ]
        return "pageerror", with_frames(text.removeprefix(_REJECTION), callers)
    kind = message.get("type", "log")
    return level if kind == "log" else kind, " ".join(map(_show, message.get("parameters", ()))) or text


def is_ours(message: Wire) -> bool:
    """Whether it only says that a route has aborted a request, or that the browser found no icon."""
    is_icon = message.get("url", "").endswith("/favicon.ico")
    is_blocked = message["text"].startswith("Web Inspector blocked")
    return bool(message["source"] == "network" and (is_icon or is_blocked))


def without_id(value: Wire) -> Wire:
    """A worker's value, which the page's inspector cannot read."""
    return {key: one for key, one in value.items() if key != "objectId"}


def logged_value(page: Page, send: Send, logged: Wire) -> Any:
    """Read one of a message's values."""
    if "objectId" not in logged:
        return logged.get("value", logged.get("description"))
    call = {"functionDeclaration": "function () { return this }", "objectId": logged["objectId"]}
    return (
        page.finish(send("Runtime.callFunctionOn", {**call, "returnByValue": True}))
        .result["result"]
        .get("value")
    )
