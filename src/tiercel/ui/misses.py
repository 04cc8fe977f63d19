"""Why a locator found nothing, from what `js/world/misses.js` saw. There is no I/O here."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from msgspec import Struct

from tiercel.core.verdicts import count
from tiercel.ui import patterns, steps
from tiercel.ui.connection import Wire

_NEAREST = 5
_LEAST_ALIKE = 0.6
"""For text, of which a page has too much to list what is unlike."""


class Miss(Struct, frozen=True):
    step: int
    """The first that finds nothing."""
    hidden: int
    names: list[str]
    """What this step could have been given instead."""
    notices: list[str]

    def lines(self, path: steps.Steps) -> Iterator[str]:
        if self.step:
            yield f"{steps.show(path[: self.step])} is there, but not {path[self.step].shown}"
        elif len(path) > 1:
            yield f"{path[0].shown} is not there"
        if self.hidden:
            yield f"it would match {count(self.hidden, 'hidden element')}"
        elif self.names and (nearest := self._nearest(path[self.step].wire)):
            yield f"the nearest are {patterns.show(nearest)[1:-1]}"
        yield from self.notices

    def _nearest(self, step: Wire) -> list[str]:
        match = step["name" if step["kind"] == "role" else "match"]
        matcher = SequenceMatcher(b=match.get("text", "").casefold()[:200])

        def likeness(name: str) -> float:
            matcher.set_seq1(name.casefold())
            return matcher.ratio()

        scores = {name: likeness(name) for name in self.names}
        ranked = sorted(scores, key=lambda name: -scores[name])[:_NEAREST]
        return [name for name in ranked if step["kind"] != "text" or scores[name] >= _LEAST_ALIKE]
