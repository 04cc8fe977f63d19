"""The masked nodes of all views, in one flat list in which equal subtrees are one.

A node is a string, or `[tag, attributes, children, state]` with the indexes of earlier nodes as its children.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import unquote
from xml.etree import ElementTree

import msgspec

from tiercel.core.masking.escapes import EscapedForms
from tiercel.core.secrets import MASK, mask, mask_stored
from tiercel.ui.text.passwords import without_passwords
from tiercel.ui.trace.masking import without_credentials
from tiercel.ui.trace.page_assets import Assets, absolute
from tiercel.ui.trace.page_history import DOCUMENT, History
from tiercel.ui.trace.page_markup import Element

MOST_BYTES = 5 << 20
_LONGEST_TEXT, _LONGEST_STYLE = 100_000, 2 << 20
_AS_THEY_ARE = "left top checked selected layer hover focus quirks dark box target frame".split()  # noqa: SIM905
_SOURCES = {
    "img": "src",
    "input": "src",
    "video": "poster",
    "svg image": "href",
    "canvas": "",
    "svg use": "href",
}
_MAY_HOLD_A_KEY = re.compile(r'=|":|eyJ')
_TYPES = re.compile("password|hidden|submit|text|email|search|button")


class Hider:
    """Masks secrets and these passwords, and remembers its answers. Pages have very many short texts."""

    def __init__(self, passwords: Iterable[str]) -> None:
        self._anchors = {one: EscapedForms(one).anchor.decode(errors="replace") for one in passwords}
        self.known = cache(lambda text: self._without_passwords(mask(text)) if text.strip() else text)
        """For styles, where a name such as "token" means nothing."""
        self.text = cache(self._text)
        """Also without the values of keys such as "token", as in a link's address."""

    def _without_passwords(self, text: str) -> str:
        return without_passwords(text, [one for one, anchor in self._anchors.items() if anchor in text])

    def _text(self, text: str) -> str:
        text = self.known(text)
        return without_credentials(text) if _MAY_HOLD_A_KEY.search(text) else text

    def joined(self, text: str) -> str:
        """For all the texts of a page in a row, in which anything could have a credential's shape."""
        return self._without_passwords(mask_stored(text, by_shape=False))


def _hidden_spans(text: str, masked: str) -> Iterable[tuple[int, int]]:
    """Where `text` has what `masked` has not."""
    first, *rest = masked.split(MASK)
    at = len(first)
    for number, kept in enumerate(rest, 1):
        end = len(text) - len(kept) if number == len(rest) else text.find(kept, at + 1)
        if kept or number == len(rest):
            end = len(text) if end < 0 else end
            yield at, end
            at = end + len(kept)


class Nodes:
    """Adds documents, as they are at the moment, to `all`."""

    def __init__(self, assets: Assets, hide: Hider) -> None:
        self.all: list[Any] = []
        self.size = 0
        self._assets, self._hide = assets, hide
        self._indexes: dict[bytes, int] = {}
        self._name = cache(lambda name: mask_stored(name.encode(errors="replace").decode(), by_shape=False))
        self._sprite = cache(lambda url: ElementTree.fromstring(assets.body(url) or b""))
        self._icon = cache(self._read_icon)
        self._whole: set[int] = set()

    def _add(self, node: Any) -> int:
        key = msgspec.json.encode(node)
        if key not in self._indexes:
            self._indexes[key] = len(self.all)
            self.all.append(node)
            self.size += len(key) + 1
        return self._indexes[key]

    def _text(self, text: str) -> str:
        return self._hide.text(text)[:_LONGEST_TEXT]

    def document(self, history: History) -> int:
        """The index of the document's node."""
        self._hide_split_secrets(history)
        return self._draw(history)

    def _hide_split_secrets(self, history: History) -> None:
        """Highlighting puts the parts of a secret into several text nodes."""
        ids = list(history.texts(DOCUMENT)) if DOCUMENT not in history.drawn else []
        text = "".join([history.nodes[id] for id in ids]).encode(errors="replace").decode()
        if hash(text) in self._whole:
            return
        masked = self._hide.joined(text)
        if masked == text:
            self._whole.add(hash(text))
            return
        spans, end = list(_hidden_spans(text, masked)), len(text)
        for id in reversed(ids):
            part = history.nodes[id]
            start = end - len(part)
            while spans and spans[-1][1] > start:
                low, high = spans[-1]
                part = part[: max(low - start, 0)] + (MASK if low >= start else "") + part[high - start :]
                if low < start:
                    break
                spans.pop()
            if part != history.nodes[id]:
                history.nodes[id] = part
                history.touch(id)
            end = start

    def _draw(self, history: History) -> int:
        drawn, unread, entered = history.drawn, [DOCUMENT], set()
        while unread:
            node = history.nodes[id := unread[-1]]
            if id in drawn:
                unread.pop()
            elif not isinstance(node, Element):
                is_style = history.nodes[history.parents[id]].tag.endswith("style")
                drawn[id] = self._add(self._text(node)) if node and not is_style else None
            elif id not in entered:
                entered.add(id)
                unread += [one for one in node.inside() if one not in entered]
            else:
                children = [index for one in node.inside() if (index := drawn.get(one)) is not None]
                attributes, state = self._attributes(history, node), self._state(history, node)
                drawn[id] = self._add(
                    [self._name(node.tag), attributes, children, *([state] if state else [])]
                )
        index = drawn[DOCUMENT]
        assert index is not None
        return index

    def _attributes(self, history: History, node: Element) -> dict[str, str]:
        kept = {}
        for name, value in node.attributes.items():
            if name == "style" and "(" in value:
                value = self._assets.style(value, history.base)
            elif name in ("srcdoc", "nonce") or value.startswith("data:"):
                value = ""
            is_plain = name == "type" and _TYPES.fullmatch(value)
            kept[self._name(name)] = value if is_plain else self._text(value)
        return kept

    def _state(self, history: History, node: Element) -> dict[str, Any]:
        given, attributes = node.state, node.attributes
        state = {key: given[key] for key in _AS_THEY_ARE if given.get(key) is not None} if given else {}
        if given.get("value") is not None:
            state["value"] = self._text(given["value"])
        if (name := _SOURCES.get(node.tag)) is not None:
            source = given.get("source") or attributes.get(name) or attributes.get(f"xlink:{name}") or "#"
            if not source.startswith("#"):
                key, find = ("icon", self._icon) if node.tag == "svg use" else ("asset", self._assets.number)
                state[key] = find(absolute(history.base, source))
        if styles := [] if given.get("off") else self._styles(history, node):
            state["styles"] = [self._add(self._hide.known(one)[:_LONGEST_STYLE]) for one in styles]
        return state

    def _read_icon(self, url: str) -> int | None:
        """The element that a `use` takes from a file of icons."""
        with suppress(ElementTree.ParseError, RecursionError, ValueError):
            for one in self._sprite(url.partition("#")[0]).iter():
                if one.get("id") == unquote(url.partition("#")[2]):
                    return self._add_svg(one)
        return None

    def _add_svg(self, element: ElementTree.Element) -> int:
        def local(name: str) -> str:
            return self._name(name.rpartition("}")[2])

        attributes = {local(name): self._text(value) for name, value in element.items()}
        children = [self._add_svg(one) for one in element]
        return self._add([f"svg {local(element.tag)}", attributes, children])

    def _styles(self, history: History, node: Element) -> list[str]:
        if sheets := node.state.get("sheets"):
            return [self._assets.style(history.sheets[one], history.base) for one in sheets]
        if node.tag in ("style", "svg style") and node.attributes.get("type", "") in ("", "text/css"):
            parts = [history.nodes[one] for one in node.children]
            return [self._assets.style("".join(one for one in parts if isinstance(one, str)), history.base)]
        if node.tag == "link" and "disabled" not in node.attributes:
            relations = node.attributes.get("rel", "").lower().split()
            if "stylesheet" in relations and "alternate" not in relations:
                url = node.state.get("source") or node.attributes.get("href", "")
                return [self._assets.sheet(absolute(history.base, url))]
        return []
