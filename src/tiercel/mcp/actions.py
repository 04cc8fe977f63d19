"""Translates an agent's actions and assertions into calls of `ui`. There is no I/O here."""

from typing import Literal

from tiercel.core.errors import UsageError
from tiercel.ui.codegen.call_chains import CallChain, call

Action = Literal[
    "click", "dblclick", "right_click", "hover", "fill", "type", "press", "check", "uncheck", "select",
    "goto", "reload", "back", "accept", "dismiss",
]  # fmt: skip
Claim = Literal[
    "visible", "hidden", "text", "contains", "value", "count", "checked", "unchecked", "enabled", "disabled",
    "focused", "url", "title", "event",
]  # fmt: skip
Value = str | int | list[str] | None

_ON_THE_PAGE = {"reload": call("reload"), "back": call("go_back")}
_ON_THE_PAGE |= {"accept": call("respond", True), "dismiss": call("respond", False)}
_WITH_TEXT = {"fill": "fill", "type": "type", "press": "press", "select": "select_option"}
_WITH_VALUE = {name: f"to_have_{name}" for name in ("text", "value", "url", "title")}
_WITH_VALUE |= {"contains": "to_contain_text", "event": "wait_event"}
OF_THE_PAGE = ("url", "title", "event")


def action(name: Action, element: CallChain, text: str | None) -> CallChain:
    """The calls that perform an action on an element, or on the page."""
    if name in _ON_THE_PAGE:
        return call("respond", text) if name == "accept" and text is not None else _ON_THE_PAGE[name]
    if name in _WITH_TEXT and text is None:
        raise UsageError(f'"{name}" needs text.')
    if not element and name != "press":
        raise UsageError(f'"{name}" needs the ref of an element, such as e7.')
    return element + (call(_WITH_TEXT[name], text) if name in _WITH_TEXT else call(name))


def subject(within: CallChain, role: str | None, name: str | None) -> CallChain:
    """A locator by role or text, which can match many elements, or none."""
    if role:
        return within + (call("role", role, name, exact=True) if name else call("role", role))
    return within + call("text", name, exact=True) if name else within


def assertion(claim: Claim, value: Value) -> CallChain:
    """The call that checks a claim."""
    if claim == "count":
        if not str(value).isdecimal():
            raise UsageError('"count" needs a whole number as its value.')
        return call("to_have_count", int(str(value)))
    if claim not in _WITH_VALUE:
        if value is not None:
            raise UsageError(f'"{claim}" takes no value. To find an element by its text, give name.')
        return call("not_to_be_checked" if claim == "unchecked" else f"to_be_{claim}")
    if value is None or (isinstance(value, list) and claim not in ("text", "contains")):
        raise UsageError(f'"{claim}" needs text as its value.')
    if claim == "contains" and not "".join(value if isinstance(value, list) else str(value)).strip():
        raise UsageError("Everything contains empty text. Give the text that should be there.")
    return call(_WITH_VALUE[claim], value if isinstance(value, list) else str(value))


def is_absence(claim: Claim, value: Value) -> bool:
    """Whether the claim would also be true of a blank page."""
    return claim == "hidden" or value == [] or (claim == "count" and int(str(value)) == 0)
