"""Reads a selector into a locator's steps. CSS and XPath are left for the page to read."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial

from tiercel.core.text import shorten
from tiercel.ui.errors import UiError, UnsupportedSelector
from tiercel.ui.js import Json

__tracebackhide__ = True

_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_PATTERN = r"/(?P<pattern>.+)/(?P<flags>[^/]*)"
_PART = re.compile(
    # In text that does not start with a quote, a quote is a character like any other.
    rf"""\s*text\s*=\s*+(?!["'])(?:\\.|(?!>>).)*+|(?:\\.|{_QUOTED}|["'].*|(?!>>).)*+""",
    re.DOTALL,
)
_ENGINE = re.compile(r"([\w:*+-]++)\s*=(.*)", re.DOTALL)
_OTHER_ENGINES = re.compile(r"\*.+|.+:light|internal:.+|_react|_vue|aria-ref")
_OTHER_PSEUDO_CLASSES = re.compile(rf"\\.|{_QUOTED}|(:(?:above|below|left-of|right-of|near|light))\(")
_CONDITION = re.compile(
    rf"""\s*\[\s*(?P<key>[\w-]+)\s*(?:(?P<operator>[*^$]?)=\s*+
    (?P<value>{_QUOTED}|/(?:\\.|\[(?:\\.|[^]])*+\]|[^/])++/[a-z]*|[^]\s"']++)\s*(?P<case>[isIS]?)\s*)?\]""",
    re.VERBOSE | re.DOTALL,
)
_FLAGS = {None: True, "true": True, "false": False}
_STATES: dict[str, dict[str | None, object]] = {
    **{name: {**_FLAGS} for name in ("disabled", "expanded", "selected", "include-hidden")},
    **{name: {**_FLAGS, "mixed": "mixed"} for name in ("checked", "pressed")},
    "level": {str(level): level for level in range(1, 100)},
}


def parse(selector: str) -> Iterator[tuple[str, Json]]:
    """Each part between `>>`, as it is written and as `js/world/query.js` reads it."""
    start = 0
    while start <= len(selector):
        found = _PART.match(selector, start)
        assert found
        start, part = found.end() + 2, found[0].strip()
        try:
            yield part, _step(part)
        except ValueError as error:
            raise UiError(f"{shorten(selector, 200)!r} is not a valid selector: {error}.") from None


def _step(part: str) -> Json:
    if not (found := _ENGINE.fullmatch(part)):
        is_xpath = part.startswith("..") or part.lstrip("(").startswith("//")
        return _ENGINES["xpath" if is_xpath else "text" if _is_quoted(part) else "css"](part)
    if _OTHER_ENGINES.fullmatch(found[1]):
        raise UnsupportedSelector(f"{found[1]}=")
    if found[1] not in _ENGINES:
        raise ValueError(f'"{found[1]}=" is not one of {", ".join(f"{name}=" for name in _ENGINES)}')
    return _ENGINES[found[1]](found[2].strip())


def _is_quoted(text: str) -> bool:
    return len(text) > 1 and text[0] == text[-1] and text[0] in "\"'"


def _unquoted(text: str) -> str:
    return re.sub(r"(?s)\\(.)", r"\1", text[1:-1]) if _is_quoted(text) else text


def _check_closed(text: str) -> None:
    """With a stray quote it would match nothing, and so pass every assertion of absence."""
    if len(text) > 1 and text[0] in "\"'" and not re.match(_QUOTED, text, re.DOTALL):
        raise ValueError("a quote is not closed")


def _css(body: str) -> Json:
    _check_closed(re.sub(rf"""(?s)\A(?:\\.|{_QUOTED}|[^"'])*+""", "", body))
    if other := next(filter(None, _OTHER_PSEUDO_CLASSES.findall(body)), None):
        raise UnsupportedSelector(f"{other}()")
    return {"kind": "css", "selector": body}


def _attribute(name: str, body: str) -> Json:
    _check_closed(body)
    return {"kind": "css", "selector": f"[{name}={json.dumps(_unquoted(body), ensure_ascii=False)}]"}


def _text(body: str) -> Json:
    if found := re.fullmatch(_PATTERN, body, re.DOTALL):
        return {"kind": "text", "match": found.groupdict()}
    if re.fullmatch(rf"(?:{_QUOTED})\s*[is]", body):
        raise ValueError("quoted text takes no flag. To ignore case, leave out the quotes")
    _check_closed(body)
    kind = "ownText" if _is_quoted(body) else "text"
    return {"kind": kind, "match": {"text": _unquoted(body), "exact": _is_quoted(body)}}


def _nth(body: str) -> Json:
    if not re.fullmatch(r"-?[0-9]{1,9}", body):
        raise ValueError("nth= takes an integer")
    return {"kind": "nth", "index": int(body)}


def _visible(body: str) -> Json:
    if body not in _FLAGS:
        raise ValueError("visible= takes true or false")
    return {"kind": "visible", "wanted": _FLAGS[body]}


def _name(operator: str, value: str, case: str) -> Json:
    if found := re.fullmatch(_PATTERN, value, re.DOTALL):
        return found.groupdict()
    text = re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", " ".join(_unquoted(value).split()))
    pattern = {"": "^{}$", "*": "{}", "^": "^{}", "$": "{}$"}[operator].format(text)
    return {"pattern": pattern, "flags": "i" if case.lower() == "i" else ""}


def _role(body: str) -> Json:
    role = body.partition("[")[0]
    step: Json = {"kind": "role", "role": role.strip().lower(), "name": None}
    states, start = {}, len(role)
    while found := _CONDITION.match(body, start):
        key, value = found["key"], found["value"] and _unquoted(found["value"])
        if key in ("name", "description") and found["value"]:
            step[key] = _name(found["operator"], found["value"], found["case"])
        elif value in _STATES.get(key, ()) and not found["operator"]:
            states[key] = _STATES[key][value]
        else:
            break
        start = found.end()
    if rest := body[start:]:
        raise ValueError(f"a role takes conditions such as [name=Save], not {shorten(rest, 100)}")
    return {**step, "withHidden": states.pop("include-hidden", False), "states": states}


_ENGINES: dict[str, Callable[[str], Json]] = {
    "css": _css,
    "xpath": lambda body: {"kind": "xpath", "selector": body},
    "text": _text,
    "role": _role,
    "nth": _nth,
    "visible": _visible,
    **{name: partial(_attribute, name) for name in ("id", "data-testid", "data-test-id", "data-test")},
}
