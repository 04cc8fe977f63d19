"""Decides which element of the current page, if any, is the one that was remembered.

Similarity alone would heal a deleted button to its neighbor. So the memory also has the element's
look-alikes, and a candidate that matches one of them is never chosen.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated

from msgspec import Meta, Struct

from tiercel.ui.healing.elements import Element, Likeness, keys, likeness, name_words, words

_LOOK_ALIKES = 8
_EVEN = 0.02
"""Scores that are closer than this are a tie."""
_TURNING_WORDS = {"all", "as", "cancel", "don", "never", "no", "not", "undo", "without"}
TAKEN = "it was there before, beside the missing element"
ELSEWHERE = "it belongs to another row or section"


class Memory(Struct, frozen=True):
    """An element as it was last seen, with the elements most similar to it."""

    element: Element
    look_alikes: Annotated[tuple[Element, ...], Meta(max_length=100)] = ()
    """Each is compared with the whole page."""


class Floors(Struct, frozen=True):
    """The thresholds that the best candidate must reach."""

    score: float = 0.6
    margin: float = 0.04
    """Over the next candidate."""


class Candidate(Struct, frozen=True):
    """An element of the page, with its score and any reason to reject it."""

    index: int
    score: float
    objection: str = ""


def _is_one(one: Element, other: Element) -> bool:
    return one.wraps(other) or other.wraps(one)


def remember(element: Element, others: Sequence[Element]) -> Memory:
    """A memory of the element and its look-alikes."""
    rivals = [one for one in others if one.kind == element.kind and not _is_one(one, element)]
    rivals.sort(key=lambda one: -likeness(element, one).total)
    return Memory(element, tuple(rivals[:_LOOK_ALIKES]))


def ranked(memory: Memory, page: Sequence[Element]) -> list[Candidate]:
    """The elements of its kind, the most similar first, each with any reason to reject it."""
    old = memory.element
    similar = {index: one for index, one in enumerate(page) if one.kind == old.kind}
    scores = {index: likeness(old, one) for index, one in similar.items()}
    taken = {index for rival in memory.look_alikes for index in _claims(rival, similar, scores)}
    taken |= _shifted_twins(memory, scores)
    found = [
        Candidate(index, score.total, TAKEN if index in taken else _objection(memory, similar[index]))
        for index, score in scores.items()
    ]
    return sorted(found, key=lambda one: -one.score)


def _claims(rival: Element, similar: Mapping[int, Element], ours: Mapping[int, Likeness]) -> Iterator[int]:
    """The look-alike's own best matches, unless they are clearly more like the missing element."""
    theirs = {index: likeness(rival, one) for index, one in similar.items()}
    best = max((one.total for one in theirs.values()), default=0.0)
    best_substance = max((one.substance for one in theirs.values()), default=0.0)
    for index, one in theirs.items():
        # When a row is deleted the next one takes its place, so substance is also compared on its own.
        if (one.total >= best and one.total > ours[index].total - _EVEN) or (
            one.substance >= best_substance and one.substance > ours[index].substance + _EVEN
        ):
            yield index


def _shifted_twins(memory: Memory, scores: Mapping[int, Likeness]) -> set[int]:
    """Identical elements differ only by position, which means nothing once one is added or removed."""
    before = 1 + sum(likeness(memory.element, one).substance == 1 for one in memory.look_alikes)
    best = max((one.substance for one in scores.values()), default=0.0)
    now = {index for index, one in scores.items() if one.substance > best - _EVEN}
    return now if before > 1 and (len(now) != before or before > _LOOK_ALIKES) else set()


def _context(element: Element) -> set[str]:
    names = f"{element.id} {element.test_id} {element.name} {element.href}"
    return {*words(element.near), *name_words(names)}


def _objection(memory: Memory, new: Element) -> str:
    old, rivals = memory.element, memory.look_alikes
    namesakes = [_context(one) for one in rivals if one.captions == old.captions]
    telling = _context(old).difference(*namesakes) if namesakes else set()
    if telling and not telling & _context(new):
        return ELSEWHERE
    shared = {one for rival in rivals for one, other in keys(old, rival) if one == other}
    own = [(one, other) for one, other in keys(old, new) if one not in shared]
    if not old.captions or any(name_words(one) == name_words(other) for one, other in own):
        return ""
    pairs = [(set(words(one)), set(words(other))) for one in old.captions for other in new.captions]
    return "" if any(_is_rewording(old.kind, *pair) for pair in pairs) else "it says something else"


def _is_rewording(kind: str, old: set[str], new: set[str]) -> bool:
    """A "Save" may become "Save changes", but "Log in" is not "Log out", nor "Delete" "Delete all"."""
    if kind == "field":
        return bool(old & new)
    if kind == "content" and old & new:  # its numbers are data, and change from run to run
        old, new = ({word for word in said if not word.isdigit()} for said in (old, new))
    return (old <= new or new <= old) and not (old ^ new) & _TURNING_WORDS


def chosen(candidates: Sequence[Candidate], page: Sequence[Element], floors: Floors) -> int | None:
    """The index of the best candidate, if it has no objection and wins clearly."""
    if not candidates or (best := candidates[0]).objection or best.score < floors.score:
        return None
    rivals = (one for one in candidates[1:] if one.objection != TAKEN)
    others = (one.score for one in rivals if not _is_one(page[one.index], page[best.index]))
    return best.index if best.score - next(others, 0.0) >= floors.margin else None
