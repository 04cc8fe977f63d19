"""Formats console messages and exceptions."""

import re

from tiercel.ui.wire import Wire

_SHORTEST_ELIDED = 50


def _member(member: Wire) -> str:
    """The browser cuts the middle out of a long string, which could leave both ends of a secret."""
    text = str(member.get("value", ""))
    return "…" if len(text) >= _SHORTEST_ELIDED and "…" in text else text


def _show(value: Wire) -> str:
    if isinstance(value.get("value"), str):
        return str(value["value"])
    preview = value.get("preview")
    if preview and value.get("subtype") in (None, "array") and value.get("className") != "Window":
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


def message(method: str, params: Wire) -> tuple[str, str, Wire] | None:
    """The type, text and place of the console message in this event, if it has one."""
    if method == "Runtime.consoleAPICalled":
        callers = params.get("stackTrace", {}).get("callFrames") or [{}]
        return params["type"], " ".join(map(_show, params["args"])), callers[0]
    if method == "Log.entryAdded" and (entry := params["entry"])["source"] != "worker":
        return entry["level"], entry["text"], entry
    if method == "Runtime.exceptionThrown":
        return "pageerror", thrown(details := params["exceptionDetails"]), details
    return None
