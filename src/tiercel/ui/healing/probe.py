"""Inspects the page for the healer."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

import msgspec

from tiercel.core.secrets import mask_data, mask_stored
from tiercel.ui.automation import queries
from tiercel.ui.automation.queries import Origin, Query, Steps
from tiercel.ui.automation.waiter import Place, Waiter
from tiercel.ui.errors import UiError
from tiercel.ui.healing.elements import Element
from tiercel.ui.healing.memories import Key, page_of
from tiercel.ui.healing.selector_parts import Parts, split
from tiercel.ui.screenshots import capture
from tiercel.ui.text.cuts import finish_cuts

__tracebackhide__ = True

_SHORTEST_PATIENCE = 2.0
_REFINEMENTS = ("and", "has", "hasText", "nth", "or", "visible")


def _elements(text: str) -> list[Element]:
    text = finish_cuts(text, mask_stored)
    elements = msgspec.json.decode(text)
    # Field by field, or the mask could take a quote or a number of the JSON with it.
    masked = elements if mask_stored(text) == text else mask_data(elements, mask_stored)
    return msgspec.convert(masked, list[Element])


def _paths(query: Query) -> list[Steps]:
    return [*query.frames, query.steps]


class Probe:
    """One selector of a locator, and the healer's queries about it."""

    def __init__(self, waiter: Waiter, depth: int, index: int, origin: Origin) -> None:
        self._waiter, self._depth, self._index, self.origin = waiter, depth, index, origin
        path = _paths(waiter.query)[depth]
        self._scope = Query(waiter.query.frames[:depth], path[:index])
        self._step = path[index]
        self.is_one_of_many = index + 1 < len(path) and path[index + 1].wire["kind"] in _REFINEMENTS
        """It is narrowed further, so it stands for a list, which no single element can replace."""
        self._fields = {"testId": waiter.window.test.settings.test_id_attribute}

    @classmethod
    def all_of(cls, waiter: Waiter) -> Iterator["Probe"]:
        """The selectors from the outside in. Each is created lazily, so that it builds on any earlier
        heal."""
        for depth, path in enumerate(_paths(waiter.query)):
            for index, step in enumerate(path):
                if step.origin:
                    yield cls(waiter, depth, index, step.origin)

    @property
    def name(self) -> tuple[str, str]:
        """Identifies the selector wherever it is used, on any page."""
        return mask_stored(str(self._scope.then(self._step))), mask_stored(self.origin.description)

    @property
    def is_css(self) -> bool:
        """Whether it is a CSS selector."""
        return bool(self._step.wire["kind"] == "css")

    @cached_property
    def parts(self) -> Parts | None:
        """The selector's parts, or None if a heal has nothing to replace."""
        if not self.is_css:
            return None
        is_acted_on = self._waiter.acts and self._scope.then(self._step) == self._waiter.query
        return split(self._step.wire["selector"], self._fields["testId"], is_acted_on=is_acted_on)

    def _asker(self, query: Query) -> Waiter:
        """A busy page has as long to answer as the wait itself has left."""
        waiter = self._waiter
        seconds = max(waiter.deadline.remaining, _SHORTEST_PATIENCE)
        return Waiter(waiter.window, query, waiter.doing, f"{seconds:f}s")

    def place(self) -> Place | None:
        """The document that the selector applies to, if it exists yet."""
        return self._asker(self._scope).place()

    def key(self, place: Place) -> Key:
        """The key of its memory on this page."""
        return Key(*self.name, mask_stored(page_of(place.frame.url)))

    def _ask(self, place: Place, op: str, query: Query, seconds: float = 0, **fields: Any) -> Any:
        answer = self._asker(query).ask(place, op, ms=seconds * 1000, **self._fields, **fields)
        return answer and answer["value"]

    def look(
        self, place: Place, selector: str = "", *, around: bool = False, seconds: float = 0
    ) -> tuple[int, list[Element]]:
        """How many elements this or another selector matches. If one, also that element and those `around`
        it."""
        query = self._scope.then(queries.selector(selector) if selector else self._step)
        seen = self._ask(place, "sight", query, seconds, around=around)
        return (seen["count"], _elements(seen["elements"])) if seen else (0, [])

    def ids(self, place: Place) -> list[str]:
        """The ids of all elements in its scope."""
        return list(self._ask(place, "ids", self._scope) or ())

    def candidates(self, place: Place) -> list[Element] | None:
        """The visible elements in its scope, or None if there are too many."""
        found = self._ask(place, "survey", self._scope)
        return None if found is False else _elements(found or "[]")

    def fitting(self, place: Place, selector: str) -> set[int]:
        """The indexes of the candidates that this selector finds."""
        return set(self._ask(place, "fitting", self._scope.then(queries.selector(selector))) or ())

    def selector_of(self, place: Place, index: int, kept: Parts) -> tuple[str, bool] | None:
        """A selector for one candidate, and whether it uses a name of the element's own."""
        unfit: list[str] = []
        before = kept.before if index in self.fitting(place, f"{kept.before}*") else kept.around
        fields: dict[str, Any] = {"index": index, "unfit": unfit, "before": before, "after": kept.after}
        while found := self._ask(place, "selectorOf", self._scope, **fields):
            if mask_stored(found["selector"]) == found["selector"]:  # it is to be written into the test
                return found["selector"], found["named"]
            unfit.append(found["selector"])
        return None

    def picture(self, selector: str) -> bytes | None:
        """A screenshot with the selector's element outlined, if one can be taken."""
        with suppress(UiError):
            found = self._scope.then(queries.selector(selector), queries.nth(0))
            return capture.outlining(self._asker(found))
        return None

    def replace(self, selector: str) -> None:
        """Put the new selector into the wait's query."""
        paths = _paths(self._waiter.query)
        path = paths[self._depth]
        paths[self._depth] = (*path[: self._index], queries.selector(selector), *path[self._index + 1 :])
        self._waiter.query = Query(tuple(paths[:-1]), paths[-1])
