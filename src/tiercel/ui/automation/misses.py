"""Explains why a locator found nothing, from what `js/world/misses.js` saw. There is no I/O here."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from msgspec import Struct

from tiercel.core.verdicts import count
from tiercel.ui.automation import queries
from tiercel.ui.js import Json
from tiercel.ui.text import patterns

_NEAREST = 5
_LEAST_ALIKE = 0.6
"""Applies to text only: a page has too much of it to list dissimilar pieces."""


class Miss(Struct, frozen=True):
    """What the page has instead of the element."""

    step: int
    """The index of the first step that matches nothing."""
    hidden: int
    names: list[str]
    """What this step could have been given instead."""
    notices: list[str]

    def lines(self, path: queries.Steps) -> Iterator[str]:
        """The explanation, for a timeout's message."""
        if self.step:
            yield f"{queries.show(path[: self.step])} is there, but not {path[self.step].shown}"
        elif len(path) > 1:
            yield f"{path[0].shown} is not there"
        if self.hidden:
            yield f"it would match {count(self.hidden, 'hidden element')}"
        elif self.names and (nearest := self._nearest(path[self.step].wire)):
            yield f"the nearest are {patterns.show(nearest)[1:-1]}"
        yield from self.notices

    def _nearest(self, step: Json) -> list[str]:
        match = step["name" if step["kind"] == "role" else "match"]
        matcher = SequenceMatcher(b=match.get("text", "").casefold()[:200])

        def likeness(name: str) -> float:
            matcher.set_seq1(name.casefold())
            return matcher.ratio()

        scores = {name: likeness(name) for name in self.names}
        ranked = sorted(scores, key=lambda name: -scores[name])[:_NEAREST]
        return [
            name for name in ranked if step["kind"] not in ("text", "ownText") or scores[name] >= _LEAST_ALIKE
        ]
