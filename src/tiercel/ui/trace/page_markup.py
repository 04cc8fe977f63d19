"""The nodes of a document's copy. Parts of it come as the output of the browser's `XMLSerializer`."""

import re
from html import unescape
from typing import Any

from msgspec import Struct

_PREFIXES = {"http://www.w3.org/2000/svg": "svg ", "http://www.w3.org/1998/Math/MathML": "math "}
_ATTRIBUTE = re.compile(r' ([^ >][^ =>]*)="([^"]*)"')
# An XML parser would refuse what HTML allows, such as the attribute `@click`.
_TOKEN = re.compile(
    r"""<!--.*?-->|<\?.*?>|(?P<text>[^<]+)|(?P<end></[^>]*>)"""
    r"""|<(?P<tag>[^ />]+)(?P<attributes>(?: [^ >][^ =>]*="[^"]*")*) ?(?P<empty>/?)>""",
    re.DOTALL,
)


class Element(Struct, gc=False):
    """An element, a shadow root or a document. `state` is what no attribute shows."""

    tag: str
    attributes: dict[str, str]
    children: list[int]
    state: dict[str, Any]

    def inside(self) -> list[int]:
        """Its shadow root, and then its children."""
        return [self.state["shadow"], *self.children] if "shadow" in self.state else self.children


def read_nodes(written: list[Any]) -> list[Any]:
    """A string is a text node. What is inside an element that came as XML is added at the end."""
    nodes = [Element(*one) if isinstance(one, list) else one for one in written]
    for id, one in enumerate(written):
        if isinstance(one, dict):
            nodes[id] = _read_xml(one["xml"], nodes)
    return nodes


def _read_xml(xml: str, nodes: list[Any]) -> Element | None:
    top = Element("", {}, [], {})
    around = [(top, "")]
    for token in _TOKEN.finditer(xml):
        parent, prefix = around[-1]
        if token["end"] and parent is not top:
            around.pop()
        elif token["text"] or token["tag"]:
            parent.children.append(len(nodes))
            if token["text"]:
                nodes.append(unescape(token["text"]))
                continue
            given = {name: unescape(value) for name, value in _ATTRIBUTE.findall(token["attributes"])}
            prefix = _PREFIXES.get(given.pop("xmlns"), "") if "xmlns" in given else prefix
            given = {name: value for name, value in given.items() if not name.startswith("xmlns:")}
            attributes = {re.sub(r"^ns\d+:", "xlink:", name): value for name, value in given.items()}
            nodes.append(element := Element(prefix + token["tag"], attributes, [], {}))
            around += [] if token["empty"] else [(element, prefix)]
    if not top.children:
        return None
    root: Element = nodes[top.children[0]]
    nodes[top.children[0]] = None
    return root
