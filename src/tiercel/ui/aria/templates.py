"""Reads the template of `to_match_aria_snapshot`, and compares a snapshot with it."""

import json
import re
from contextlib import suppress

from msgspec import Struct

from tiercel.ui.aria.snapshots import Node, State, nodes
from tiercel.ui.text.patterns import squeeze

_DEEPEST = 100
_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+'"""
_ITEM = re.compile(
    rf"""-\s++(?P<key>{_QUOTED}|(?:{_QUOTED}|(?!:\s|:$|\s\#).)++)
    (?:\s*+:(?:\s++(?!\#)(?P<value>{_QUOTED}|(?:(?!\s\#).)++))?)?(?:\s++\#.*)?""",
    re.VERBOSE,
)
_KEY = re.compile(
    r"""(?P<role>[a-z]+)\s*+(?:(?P<name>"(?:[^"\\]|\\.)*+")|/(?P<pattern>.*)/)?
    (?P<states>(?:\s*+\[[^]]*+\])*+)""",
    re.VERBOSE,
)
_FLAG: dict[str, State] = {"true": True, "false": False}
_STATES = dict.fromkeys(("disabled", "expanded", "required", "selected"), _FLAG)
_STATES |= dict.fromkeys(("checked", "pressed"), _FLAG | {"mixed": "mixed"})
_STATES["invalid"] = _FLAG | {"grammar": "grammar", "spelling": "spelling"}
_STATES["level"] = {str(level): level for level in range(1, 100)}
_MODES = ("contain", "equal", "deep-equal")


class Template(Struct):
    """What one node must have. What it leaves out may be anything."""

    role: str
    name: str | re.Pattern[str] | None = None
    states: dict[str, State] = {}
    properties: dict[str, str] = {}
    mode: str = ""
    children: list["Template"] = []


def parse(text: str) -> Template:
    """Raises ValueError, with the line, for anything that it does not understand."""
    if not isinstance(text, str):
        raise TypeError(f"An aria snapshot is text, not {text!r}.")
    path = [(-1, top := Template("fragment"))]
    for number, indent, line in _items(text):
        while path[-1][0] >= indent:
            path.pop()
        try:
            if len(path) > _DEEPEST:
                raise ValueError(f"it is nested more than {_DEEPEST} levels deep")
            path.append((indent, _add(path[-1][1], line)))
        except (ValueError, re.error) as error:
            raise ValueError(f"Line {number} of the aria snapshot is not valid: {error}.\n  {line}") from None
    if not top.children and top.mode in ("", "contain"):
        raise ValueError('Anything matches an empty aria snapshot. Give at least one line, as in "- button".')
    return top


def _items(text: str) -> list[tuple[int, int, str]]:
    """The number, indent and text of each item. A value may go on in deeper lines, as after "|"."""
    items: list[tuple[int, int, list[str]]] = []
    for number, line in enumerate(text.removeprefix("\ufeff").split("\n"), 1):
        indent, content = len(line) - len(line.lstrip()), line.strip()
        parts = items[-1][2] if items and indent > items[-1][1] else []
        if parts and (content[:1] not in "-#" or parts[0].endswith((": |", ": >", ": |-", ": >-"))):
            parts.append(content)
        elif content and content[0] != "#":
            items.append((number, indent, [content]))
    return [(number, indent, _joined(*parts)) for number, indent, parts in items]


def _joined(first: str, *rest: str) -> str:
    if block := re.fullmatch(r"(.*: )[|>]-?", first):
        return block[1] + json.dumps(" ".join(rest))
    return " ".join((first, *rest))


def _unquoted(text: str) -> str:
    if not re.fullmatch(_QUOTED, text):
        return text.strip()
    if text[0] == "'":
        return text[1:-1].replace("''", "'")
    as_json = re.sub(r"\\(.)", lambda escape: r"\u00" if escape[1] == "x" else escape[0], text)
    return str(json.loads(as_json, strict=False))


def _add(parent: Template, line: str) -> Template:
    if parent.role == "text":
        raise ValueError("it is indented below a line that can have no children")
    if not (item := _ITEM.fullmatch(line)):
        raise ValueError('expected an item such as - button "Save"')
    key, value = _unquoted(item["key"]), _unquoted(item["value"] or "")
    text = Template("text", value or None)  # Playwright's generator writes - text: "" for any text
    if key == "/children" and value in _MODES:
        parent.mode = value
    elif key in ("/url", "/placeholder"):
        parent.properties[key[1:]] = value
    elif key[:1] == "/":
        raise ValueError(f"expected /url, /placeholder, or /children with one of {', '.join(_MODES)}")
    elif key == "text":
        parent.children.append(text)
    else:
        parent.children.append(element := _element(key))
        if item["value"] is None:
            return element
        if value:
            element.children.append(text)
        else:
            element.mode = "equal"
    return text


def _element(key: str) -> Template:
    if not (parts := _KEY.fullmatch(key)):
        raise ValueError('expected a role, then a "name" or a /pattern/, then states such as [checked]')
    name = parts["name"] and squeeze(re.sub(r"\\(.)", r"\1", parts["name"][1:-1]))
    element = Template(parts["role"], _pattern(parts["pattern"]) if parts["pattern"] else name)
    for written in re.findall(r"\[(.*?)\]", parts["states"]):
        state, _, value = map(str.strip, written.partition("="))
        if (value or "true") not in _STATES.get(state, ()):
            raise ValueError(f"[{written}] is not a value of one of the states {', '.join(sorted(_STATES))}")
        element.states[state] = _STATES[state][value or "true"]
    return element


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"\(\?<(?=\w)", "(?P<", source))  # JavaScript's spelling of a named group


def roles(template: Template) -> str:
    """The roles that it names, for the page to check."""
    named = {role for one in template.children for role in (one.role, *roles(one).split())}
    return " ".join(sorted(named - {"text"}))


def matches(template: Template, rows: object) -> bool:
    """Whether the children of any one node, at any depth, match the template's items."""
    return any(_has_children(template, node, "contain") for node in nodes(rows) if _may_hold(template, node))


def _may_hold(template: Template, node: Node) -> bool:
    return bool(template.children) or node.role == "fragment"  # any leaf has exactly no children


def _has_children(template: Template, node: Node, inherited: str) -> bool:
    mode = template.mode or inherited
    if mode == "contain":
        rest = iter(node.children)
        return all(any(_fits(one, child, mode) for child in rest) for one in template.children)
    below = mode if mode == "deep-equal" else "contain"
    pairs = zip(template.children, node.children, strict=True)
    return len(template.children) == len(node.children) and all(_fits(*pair, below) for pair in pairs)


def _fits(template: Template, node: Node, mode: str) -> bool:
    name = template.name
    if template.role != node.role:
        return False
    if isinstance(name, str) and node.role == "text":
        return _reads(name, node.name)
    return (
        (
            bool(node.name and name.search(node.name))
            if isinstance(name, re.Pattern)
            else name in (None, node.name)
        )
        and template.states.items() <= node.states.items()
        and all(_reads(value, node.properties.get(key, "")) for key, value in template.properties.items())
        and _has_children(template, node, mode)
    )


def _reads(wanted: str, found: str) -> bool:
    """Text between slashes may be a pattern, or a path such as /docs/."""
    if found in (wanted, squeeze(wanted)):
        return True
    with suppress(re.error):
        return bool(found and re.fullmatch("/.+/", wanted) and _pattern(wanted[1:-1]).search(found))
    return False
