"""What is recorded about an element, and how similar two elements are."""

import math
import re
from functools import lru_cache
from typing import Annotated

from msgspec import Meta, Struct

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|\d+|[^\W\d_\u3040-\u30ff\u3400-\u9fff]+")
_TOGGLES = ("checkbox", "radio", "switch")
_PRESSED = ("submit", "button", "reset", "image")
_PART = 0.7
"""The highest score for texts that are not identical: "Save as" is not "Save"."""
_FAR = 400
"""In pixels."""


class Element(Struct, frozen=True, omit_defaults=True):
    """The features of an element that healing compares. It never has a field's value."""

    tag: str
    id: str = ""
    test_id: str = ""
    name: str = ""
    cls: str = ""
    href: str = ""
    type: str = ""
    role: str = ""
    text: str = ""
    label: str = ""
    aria: str = ""
    placeholder: str = ""
    title: str = ""
    near: str = ""
    """The words around it."""
    xpath: str = ""
    box: tuple[Annotated[float, Meta(ge=-1e12, le=1e12)], ...] = ()

    @property
    def captions(self) -> tuple[str, ...]:
        """The texts that a user would call it by."""
        return tuple(filter(words, (self.text, self.label, self.aria, self.placeholder, self.title)))

    @property
    def kind(self) -> str:
        """A heal never crosses from one kind to another. A link may become a button."""
        if self.type in _TOGGLES or self.role in _TOGGLES:
            return "toggle"
        if self.tag in ("a", "button", "summary") or self.type in _PRESSED:
            return "control"
        if self.role in ("button", "link", "tab", "menuitem"):
            return "control"
        if self.tag in ("input", "textarea", "select") or self.role in ("textbox", "searchbox", "combobox"):
            return "field"
        return "content"

    def wraps(self, other: "Element") -> bool:
        """Whether it is only a wrapper around the other, so that a user could not tell them apart."""
        return other.xpath.startswith(f"{self.xpath}/") and words(self.text) == words(other.text)

    def __str__(self) -> str:
        given = {"id": self.id, "name": self.name, "type": self.type, "aria-label": self.aria}
        attributes = "".join(f' {name}="{value}"' for name, value in given.items() if value)
        return f"<{self.tag}{attributes}>{(self.text or self.label or self.placeholder or self.title)[:60]}"


@lru_cache(maxsize=1 << 14)
def words(text: str) -> tuple[str, ...]:
    """The lower-case words of a text. Each Chinese or Japanese character is a word."""
    return tuple(_WORD.findall(text.casefold()))


@lru_cache(maxsize=1 << 14)
def name_words(name: str) -> tuple[str, ...]:
    """The words of an identifier, in which a capital letter starts a word."""
    return words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))


def _overlap(one: tuple[str, ...], other: tuple[str, ...]) -> float:
    ours, theirs = set(one), set(other)
    return 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)


def _alike(one: tuple[str, ...], other: tuple[str, ...]) -> float:
    return 1.0 if one == other else _PART * _overlap(one, other)


def _same_caption(old: Element, new: Element) -> float:
    """A caption may move, as from a placeholder to a label."""
    theirs = new.captions
    return max((_alike(words(one), words(other)) for one in old.captions for other in theirs), default=0.0)


def keys(old: Element, new: Element) -> list[tuple[str, str]]:
    """Pairs of the old and the new element's id, test id, name and link."""
    pairs = [(old.id, new.id), (old.test_id, new.test_id), (old.name, new.name)]
    pairs += [(old.href, new.href)] if new.tag == old.tag else []  # a link that became a button has none
    return [(one, other) for one, other in pairs if words(one)]


class Likeness(Struct, frozen=True):
    """Two similarity scores, each from 0 to 1."""

    substance: float
    """Compares the kind, the text and the surrounding text."""
    place: float

    @property
    def total(self) -> float:
        """The weighted sum."""
        return 0.8 * self.substance + 0.2 * self.place


def likeness(old: Element, new: Element) -> Likeness:
    """Only features that the old element had are compared, because markup gains labels and ids over time."""
    if old.kind != new.kind:
        return Likeness(0.0, 0.0)
    weighed = [(0.5, float(old.tag == new.tag))]
    named = [_alike(name_words(one), name_words(other)) for one, other in keys(old, new)]
    if named:
        weighed.append((2.0, max(named)))
    if old.captions:  # under the same name, it may well have been reworded
        weighed.append((2.0 if 1 in named else 4.0, _same_caption(old, new)))
    if old.type:
        weighed.append((1.0, float(old.type == new.type)))
    if old.near:
        weighed.append((2.0, _overlap(words(old.near), words(new.near))))
    if old.cls:
        weighed.append((0.5, _overlap(words(old.cls), words(new.cls))))
    substance = sum(weight * score for weight, score in weighed) / sum(weight for weight, _ in weighed)
    return Likeness(substance, (_same_path(old.xpath, new.xpath) + _same_box(old.box, new.box)) / 2)


def _same_path(one: str, other: str) -> float:
    """Compares the last steps only, because a refactor adds and renames outer wrappers."""
    last = list(zip(one.split("/")[:-5:-1], other.split("/")[:-5:-1], strict=False))
    return sum(ours == theirs for ours, theirs in last) / len(last)


def _same_box(one: tuple[float, ...], other: tuple[float, ...]) -> float:
    if len(one) != 4 or len(other) != 4 or min(*one[2:], *other[2:]) < 0:
        return 0.0
    size = math.prod((min(pair) + 1) / (max(pair) + 1) for pair in zip(one[2:], other[2:], strict=True))
    return (size + max(0.0, 1 - math.dist(one[:2], other[:2]) / _FAR)) / 2
