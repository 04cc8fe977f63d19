"""Prints the rows of `js/world/snapshot.js` in Playwright's format, which is a subset of YAML."""

import json
import re
from collections.abc import Iterator

from msgspec import Struct, convert

State = bool | int | str | None
_LONGEST_NAME = 900
_NOT_PLAIN = re.compile(
    r"""^$|^[\s&*\[\],?!>|@"'#%-]|\s$|:(\s|$)|\s#|[{}`\x00-\x1f\x7f-\x9f]"""
    r"|^(y|n|yes|no|true|false|on|off|null|~|\+?\.(inf|nan)|0x[\da-f]+|\+?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?)$",
    re.IGNORECASE | re.ASCII,
)
"""What YAML would read as syntax, or as something other than a string."""


class Node(Struct):
    """An element, or with the role "text", the text in `name`."""

    role: str
    name: str = ""
    depth: int = -1
    states: dict[str, State] = {}
    properties: dict[str, str] = {}
    secret: bool = False
    """A password, which can be matched but is never printed."""
    children: list["Node"] = []


def nodes(rows: object) -> list[Node]:
    """Every node with its children, in order. The first stands for the whole snapshot."""
    found = [Node("fragment"), *convert(rows, list[Node])]
    path = found[:1]
    for node in found[1:]:
        path[node.depth].children.append(node)
        path[node.depth + 1 :] = [node]
    return found


def render(rows: object, depth: int | None = None) -> str:
    """The snapshot as text, down to `depth` levels below the top."""
    shown = [one for one in nodes(rows)[1:] if not one.secret and (not depth or one.depth <= depth)]
    lines: list[str] = []
    inlined = None
    for node in shown:
        children = [one for one in node.children if not one.secret]
        indent = "  " * node.depth
        if node.role == "text":
            lines += [] if node is inlined else [f"{indent}- text: {_value(node.name)}"]
        elif [one.role for one in children] == ["text"] and not node.properties:
            inlined = children[0]
            lines.append(f"{indent}- {_key(node)}: {_value(inlined.name)}")
        else:
            has_more = node.properties or (children and (not depth or node.depth < depth))
            lines.append(f"{indent}- {_key(node)}{':' if has_more else ''}")
            lines += [f"{indent}  - /{name}: {_value(value)}" for name, value in node.properties.items()]
    return "\n".join(lines)


def _value(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if _NOT_PLAIN.search(text) else text


def _key(node: Node) -> str:
    key = " ".join(_words(node))
    return "'{}'".format(key.replace("'", "''")) if _NOT_PLAIN.search(key) else key


def _words(node: Node) -> Iterator[str]:
    yield node.role
    if 0 < len(node.name) <= _LONGEST_NAME:
        yield json.dumps(node.name, ensure_ascii=False)
    for state, value in node.states.items():
        if value:
            yield f"[{state}]" if value is True else f"[{state}={value}]"
