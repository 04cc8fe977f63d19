"""Chains of `ui` calls, which can be both run and written as source. There is no I/O here."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from tiercel.core.secrets import mask_stored

_LONGEST_NAME = 80
_MOST_CONTAINERS = 6
_ITEMS = ("listitem", "row", "article", "treeitem")
"""Roles that are repeated, and are told apart by their text."""


class Call(Struct, frozen=True):
    """A call of one of `ui`'s methods, or a property if `arguments` is None."""

    name: str
    arguments: tuple[object, ...] | None = ()
    keywords: tuple[tuple[str, object], ...] = ()


CallChain = tuple[Call, ...]


def call(name: str, /, *arguments: object, **keywords: object) -> CallChain:
    """A chain of one call."""
    return (Call(name, arguments, tuple(keywords.items())),)


def follow(start: object, chain: CallChain) -> Any:
    """Make the calls, starting on this object, and return the last result."""
    found: Any = start
    for one in chain:
        found = getattr(found, one.name)
        if one.arguments is not None:
            found = found(*one.arguments, **dict(one.keywords))
    return found


class Traits(Struct, frozen=True):
    """What a locator could say about an element."""

    role: str = ""
    name: str = ""
    test_id: str = ""
    text: str = ""
    phrases: tuple[str, ...] = ()


def _is_usable(text: str) -> bool:
    return 0 < len(text) <= _LONGEST_NAME and mask_stored(text) == text


def _by_identity(traits: Traits) -> Iterator[CallChain]:
    if _is_usable(traits.test_id):
        yield call("test_id", traits.test_id)
    if traits.role in _ITEMS:
        for phrase in filter(_is_usable, traits.phrases):
            yield call("role", traits.role) + call("filter", has_text=phrase)
    if _is_usable(traits.name):
        if traits.role not in ("", "iframe"):
            yield call("role", traits.role, traits.name, exact=True)
        yield call("label", traits.name, exact=True)
        yield call("get_by_title", traits.name, exact=True)


def _by_kind(traits: Traits) -> Iterator[CallChain]:
    if traits.role:
        yield call("find", "iframe, frame") if traits.role == "iframe" else call("role", traits.role)


def _by_text(traits: Traits) -> Iterator[CallChain]:
    if _is_usable(traits.text):
        yield call("text", traits.text, exact=True)
    for phrase in filter(_is_usable, traits.phrases):
        if traits.role:
            yield from (kind + call("filter", has_text=phrase) for kind in _by_kind(traits))
        else:
            yield call("text", phrase)


def _by_item(element: Traits, around: Sequence[Traits]) -> list[CallChain]:
    """The row or list item that contains the element, identified by text outside the element."""
    item = next((container for container in around if container.role in _ITEMS), Traits())
    others = tuple(phrase for phrase in item.phrases if phrase not in element.phrases)
    return [*_by_identity(Traits(item.role, phrases=others))]


def candidates(lineage: Sequence[Traits]) -> list[CallChain]:
    """Possible locators, the most robust first. `lineage` is the element, and then its ancestors."""
    element, around = lineage[0], lineage[1 : _MOST_CONTAINERS + 1]
    named = [chain for container in around for chain in _by_identity(container)]
    unnamed = [chain for container in around for chain in _by_kind(container)]
    own, kind, text = [*_by_identity(element)], [*_by_kind(element)], [*_by_text(element)]
    page: list[CallChain] = [()]
    tiers = (
        (_by_item(element, around), own),  # a lone item may later get siblings with the same controls
        (page + named + unnamed, own),
        (named, kind),
        (page, kind + text),
        (named, text),
        (unnamed, kind + text),
    )
    return [outer + inner for outers, inners in tiers for outer in outers for inner in inners]
