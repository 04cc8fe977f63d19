"""Chooses the few lines of an accessibility tree that explain a failure. There is no I/O here."""

import re
from collections.abc import Callable
from difflib import SequenceMatcher

from tiercel.core.text import shorten
from tiercel.ui.aria import snapshots

_BEFORE, _AFTER = 3, 6
_MOST_NOTICES, _LONGEST_NOTICE = 3, 3
_MOST_ANCESTORS = 3
_MOST_COMPARED = 2000
_LONGEST_LINE = 160
_LEAST_ALIKE = 0.5
_NOTICE = re.compile(r"\s*- '?(?:(?:alert|alertdialog|dialog)\b|status\b.|.*\[invalid)")


def _lines(rows: object) -> list[str]:
    lines = snapshots.render(rows).split("\n")
    return [one.removesuffix(":") for one in lines if one and not one.lstrip().startswith("- /")]


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())


def _nearest(lines: list[str], target: str, wanted: str) -> int | None:
    bare = [line.strip() for line in lines]
    if target in bare:
        return bare.index(target)
    matcher = SequenceMatcher(b=wanted.casefold()[:_LONGEST_LINE])

    def likeness(line: str) -> float:
        role, *rest = re.findall(r"\w+", line.casefold()[:_LONGEST_LINE]) or [""]
        matcher.set_seq1(" ".join([role, *rest] if wanted.startswith(role) else rest))
        return matcher.ratio()

    scores = [*map(likeness, bare[:_MOST_COMPARED])]
    return scores.index(max(scores)) if wanted and max(scores, default=0) >= _LEAST_ALIKE else None


def _ancestors(lines: list[str], index: int) -> list[int]:
    found = [index]
    for earlier in range(index - 1, -1, -1):
        if _depth(lines[earlier]) < _depth(lines[found[-1]]):
            found.append(earlier)
    return found[1 : 1 + _MOST_ANCESTORS]


def excerpt(page: object, target: object, wanted: str, mask: Callable[[str], str]) -> list[str]:
    """The lines around the `target`'s rows, or else those most like `wanted`, and any alerts and dialogs."""
    lines = _lines(page)
    at = _nearest(lines, next(iter(_lines(target)), ""), wanted)
    if at is None:
        at = _BEFORE + next((index for index, line in enumerate(lines) if line.strip() == "- main"), 0)
    first = max(0, min(at - _BEFORE, len(lines) - _BEFORE - _AFTER - 1))
    chosen = {*range(first, min(len(lines), at + _AFTER + 1))}
    chosen.update(_ancestors(lines, first) if lines else ())
    for start in [index for index, line in enumerate(lines) if _NOTICE.match(line)][-_MOST_NOTICES:]:
        chosen.add(start)
        for inner in range(start + 1, min(len(lines), start + 1 + _LONGEST_NOTICE)):
            if _depth(lines[inner]) <= _depth(lines[start]):
                break
            chosen.add(inner)
    shown = []
    for index in sorted(chosen):
        shown += ["..."] if index and index - 1 not in chosen else []
        shown.append(shorten(mask(lines[index]), _LONGEST_LINE))
    return shown + ["..."] * bool(lines and len(lines) - 1 not in chosen)
