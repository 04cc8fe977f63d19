"""Chooses the replacement for a described element: by memory, then by description, then by the judge."""

from collections.abc import Callable, Collection, Sequence
from typing import Literal

from msgspec import Struct, structs

from tiercel.ui.healing import describing, scoring
from tiercel.ui.healing.elements import Element
from tiercel.ui.healing.scoring import ELSEWHERE, TAKEN, Candidate, Floors, Memory

How = Literal["spelling", "memory", "description", "judge"]
Judge = Callable[[str, Sequence[str]], int | None]
"""Takes a description and candidates, and returns the index of one, or None."""

_NEAREST = 5
_UNFIT = "it does not match the rest of the selector"


class Choice(Struct, frozen=True):
    """The chosen candidate, and how it was chosen."""

    index: int
    how: How


class Refusal(Struct, frozen=True):
    """Why no candidate was chosen."""

    nearest: tuple[str, ...] = ()
    why: str = ""
    """Set when no candidate could possibly have been chosen."""


def choose(
    description: str,
    selector: str,
    memory: Memory | None,
    page: Sequence[Element],
    allowed: Collection[int],
    judge: Judge | None,
) -> Choice | Refusal:
    """Only an `allowed` element is chosen. The others are ranked too: one may be ours, in the wrong state."""

    def vetted(candidates: Sequence[Candidate]) -> list[Candidate]:
        return [
            one if one.objection or one.index in allowed else structs.replace(one, objection=_UNFIT)
            for one in candidates
        ]

    nearest = described = vetted(describing.ranked(description, selector, page))
    if memory:
        nearest = vetted(scoring.ranked(memory, page))
        if (index := scoring.chosen(nearest, page, Floors())) is not None:
            return Choice(index, "memory")
        possible = {one.index for one in nearest if one.objection not in (TAKEN, ELSEWHERE)}
    else:
        possible = {one.index for one in described if describing.is_of_kind(description, page[one.index])}
    possible.intersection_update(allowed)
    fitting = [one.index for one in described if not one.objection]
    innermost = [one for one in fitting[:_NEAREST] if not any(page[one].wraps(page[it]) for it in fitting)]
    if len(innermost) == 1 and len(fitting) <= _NEAREST and innermost[0] in possible:
        return Choice(innermost[0], "description")
    offered = [one.index for one in nearest if one.index in possible][:_NEAREST]
    if judge and offered:
        picked = judge(description, [f"{page[one]} (near: {page[one].near})" for one in offered])
        if picked is not None:
            return Choice(offered[picked], "judge")
    return Refusal(tuple(_told(one, page, one.index in possible) for one in nearest[:_NEAREST]))


def _told(candidate: Candidate, page: Sequence[Element], is_possible: bool) -> str:
    doubt = "it is not clearly the one" if is_possible else "it is another kind of element"
    return f"{page[candidate.index]}: {candidate.objection or doubt}"
