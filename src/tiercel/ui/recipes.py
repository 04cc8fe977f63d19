"""Ways to find an element, sturdiest first, that can be both run and written. There is no I/O here."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from tiercel.core.secrets import mask_stored

_LONGEST_NAME = 80
_MOST_CONTAINERS = 6
_ITEMS = ("listitem", "row", "article", "treeitem")
"""Roles that come in numbers, and are told apart by what they say."""


class Call(Struct, frozen=True):
    """A call of one of `ui`'s methods. With no `arguments`, a property."""

    name: str
    arguments: tuple[object, ...] | None = ()
    keywords: tuple[tuple[str, object], ...] = ()


Recipe = tuple[Call, ...]


def call(name: str, /, *arguments: object, **keywords: object) -> Recipe:
    return (Call(name, arguments, tuple(keywords.items())),)


def follow(start: object, recipe: Recipe) -> Any:
    found: Any = start
    for one in recipe:
        found = getattr(found, one.name)
        if one.arguments is not None:
            found = found(*one.arguments, **dict(one.keywords))
    return found


class Traits(Struct, frozen=True):
    role: str = ""
    name: str = ""
    test_id: str = ""
    text: str = ""
    phrases: tuple[str, ...] = ()


def _is_usable(text: str) -> bool:
    return 0 < len(text) <= _LONGEST_NAME and mask_stored(text) == text


def _by_identity(traits: Traits) -> Iterator[Recipe]:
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


def _by_kind(traits: Traits) -> Iterator[Recipe]:
    if traits.role:
        yield call("find", "iframe, frame") if traits.role == "iframe" else call("role", traits.role)


def _by_text(traits: Traits) -> Iterator[Recipe]:
    if _is_usable(traits.text):
        yield call("text", traits.text, exact=True)
    for phrase in filter(_is_usable, traits.phrases):
        if traits.role:
            yield from (kind + call("filter", has_text=phrase) for kind in _by_kind(traits))
        else:
            yield call("text", phrase)


def _by_item(element: Traits, around: Sequence[Traits]) -> list[Recipe]:
    """The row or list item that the element belongs to, by words that are not the element's own."""
    item = next((container for container in around if container.role in _ITEMS), Traits())
    others = tuple(phrase for phrase in item.phrases if phrase not in element.phrases)
    return [*_by_identity(Traits(item.role, phrases=others))]


def candidates(lineage: Sequence[Traits]) -> list[Recipe]:
    """`lineage` is the element, and then what is around it from the inside out."""
    element, around = lineage[0], lineage[1 : _MOST_CONTAINERS + 1]
    named = [recipe for container in around for recipe in _by_identity(container)]
    unnamed = [recipe for container in around for recipe in _by_kind(container)]
    own, kind, text = [*_by_identity(element)], [*_by_kind(element)], [*_by_text(element)]
    page: list[Recipe] = [()]
    tiers = (
        (_by_item(element, around), own),  # today's only item will have siblings with the same controls
        (page + named + unnamed, own),
        (named, kind),
        (page, kind + text),
        (named, text),
        (unnamed, kind + text),
    )
    return [outer + inner for outers, inners in tiers for outer in outers for inner in inners]
