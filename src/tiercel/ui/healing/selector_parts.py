"""Splits a CSS selector into the element's name, which a heal may replace, and what must still match."""

import re
from itertools import groupby

from msgspec import Struct

from tiercel.ui.healing.elements import name_words

_TOKEN = re.compile(r"""\\[\da-f]|\\.|/\*|"(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|.""", re.I | re.S)
_STATES = """active busy checked closed collapsed complete completed current danger disabled done empty
    enabled error expanded failed focused hidden invalid loaded loading off on open pending ready selected
    show success valid visible warning"""
"""Only such words tell a state class from a naming one. If one is missed, the heal is still unproven."""


class Parts(Struct, frozen=True):
    """The pieces of a CSS selector."""

    before: str
    """The containers and siblings that lead to the element, with the last combinator."""
    around: str
    """The part of `before` that must still match: an action allows new wrappers between them."""
    after: str
    """The element's classes, attributes and pseudo-classes, other than its name."""
    identity: str
    """The tag and the id or test id, if the name is one of those."""

    @property
    def kept(self) -> str:
        """A selector for the elements that a heal may choose from."""
        return f"{self.around}*{self.after}"


def split(selector: str, test_id_attribute: str, *, is_acted_on: bool) -> Parts | None:
    """None if the selector has no part that is only a name.

    An id or a test id is one. So are the tag and the first class of an element that is acted on. To an
    assertion, a read or a container, those may be the very thing that is checked.
    """
    leading, pieces = _at_last_compound(selector.strip())
    if not pieces or ":scope" in pieces:
        return None
    before = around = "".join(leading)
    if is_acted_on:
        runs = groupby(leading, key=lambda piece: piece in " >")
        around = "".join(" " if is_gap else "".join(run) for is_gap, run in runs).lstrip()
    tag = "" if pieces[0][0] in "#.[:" else pieces.pop(0)
    is_identity = re.compile(rf"#|\[\s*(?:id|{re.escape(test_id_attribute)})\s*=").match
    name = identity = next(filter(is_identity, pieces), "")
    if not identity and is_acted_on:
        name = next((piece for piece in pieces if piece[0] == "." and not _is_state(piece)), "")
    if name:
        pieces.remove(name)
    elif not is_acted_on or tag in ("", "*"):
        return None
    return Parts(before, around, "".join(pieces), identity and tag + identity)


def _is_state(class_name: str) -> bool:
    said = name_words(class_name)
    return bool(said) and (said[0] in ("is", "has") or said[-1] in _STATES.split())


def _at_last_compound(selector: str) -> tuple[list[str], list[str]]:
    """Simple selectors and combinators. Both lists are empty for a list, a comment or a numeric escape."""
    pieces: list[list[str]] = []
    depth = start = 0
    for token in _TOKEN.findall(selector):
        if token == "/*" or re.fullmatch(r"\\[\da-fA-F]", token) or (token == "," and not depth):
            return [], []
        is_combinator = not depth and token in " \t\r\n\f>+~"
        if is_combinator or len(pieces) == start or (not depth and token in "#.[:"):
            pieces.append([])
        pieces[-1].append(token)
        start = len(pieces) if is_combinator else start
        depth += (token in "([") - (token in ")]")
    joined = [] if depth else ["".join(piece) for piece in pieces]
    return joined[:start], joined[start:]
