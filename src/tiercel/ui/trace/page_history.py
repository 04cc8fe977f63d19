"""One document's last state, which is wound back change by change. Times are Unix milliseconds."""

import json
from collections.abc import Callable, Iterator
from typing import Any, Literal

from msgspec import Struct, convert

from tiercel.ui.backend.copies import Copy
from tiercel.ui.trace.page_markup import Element, read_nodes

Change = list[Any]
"""Its kind, its time, its node, and then what `js/world/copying.js` gives for that kind."""
DOCUMENT = 0
UNREAD = {"head", "style", "script", "template", "svg style"}
"""Elements whose text is not shown."""


class Mark(Struct, frozen=True):
    """A step's first request came `at` this time, and its input followed `acted`."""

    step: int
    at: float
    targets: list[int]
    acted: float | None = None
    point: list[float] | None = None


class History:
    """`nodes` are as they were at the time last given to `wind_back`. A string is a text node."""

    def __init__(self, copy: Copy, *, is_live: bool = False) -> None:
        data = json.loads(copy.text)
        self.copy, self.frame, self.is_live = copy, copy.frame, is_live
        self.nodes = read_nodes(data["nodes"])
        self.secrets: list[str] = data["secrets"]
        self.changes: list[Change] = data["changes"]
        self.marks = convert(data["marks"], list[Mark])
        self.sheets: list[str] = data["sheets"]
        self.url, self.base, self.index = data["url"], data["base"], data["index"]
        self.born, self.now, self.cut = data["born"], data["now"], data["cut"]
        self.is_partial = data["partial"]
        self.why: Literal["failure", "test", "page"] = data["why"]
        """It was copied for a failure, or because the test or the page itself was leaving it."""
        self.nodes[DOCUMENT].state |= {"quirks": data["quirks"], "dark": data["dark"]}
        self.parents = {child: id for id, one in self.elements() for child in one.inside()}
        self.frames = [id for id, one in self.elements() if one.tag in ("iframe", "frame")]
        self.drawn: dict[int, int | None] = {}
        """For each node that has not changed since: its index in the trace, if it has one."""

    def elements(self) -> Iterator[tuple[int, Element]]:
        """All that were ever in the document, with their ids."""
        return ((id, one) for id, one in enumerate(self.nodes) if isinstance(one, Element))

    def lineage(self, id: int | None) -> Iterator[int]:
        """The node, and then what it is in."""
        seen = set()
        while id is not None and id not in seen:
            yield id
            seen.add(id)
            id = self.parents.get(id)

    def texts(self, id: int, skips: Callable[[Element], bool] = lambda _: False) -> Iterator[int]:
        """The text nodes in a node, in order."""
        unread, seen = [id], set()
        while unread:
            node = self.nodes[id := unread.pop()]
            if isinstance(node, str):
                yield id
            elif node and id not in seen and node.tag not in UNREAD and not skips(node):
                seen.add(id)
                unread += reversed(node.inside())

    def touch(self, id: int) -> None:
        """The node has to be drawn anew."""
        for one in self.lineage(id):
            if one not in self.drawn:
                break
            del self.drawn[one]

    def wind_back(self, time: float) -> None:
        """Undo all that happened after this time."""
        while self.changes and self.changes[-1][1] > time:
            self.undo()

    def undo(self) -> None:
        """Undo the latest change."""
        kind, _, id, *rest = self.changes.pop()
        if (node := self.nodes[id]) is None:
            return
        self.touch(id)
        if kind == "text":
            self.nodes[id] = rest[0]
        elif kind == "children":
            self._undo_children(id, *rest)
        else:
            values, (name, old) = node.state if kind == "state" else node.attributes, rest
            if name in ("src", "srcset", "href") and old != values.get(name):
                node.state.pop("source", None)
            if old is not None:
                values[name] = old
            elif kind != "state" or name not in ("width", "height", "url"):
                values.pop(name, None)

    def _undo_children(self, id: int, added: list[int], removed: list[int], previous: int | None) -> None:
        for child in (*added, *removed):
            if (parent := self.parents.pop(child, None)) is not None:
                self.touch(parent)
                siblings = self.nodes[parent].children
                del siblings[-1 if siblings[-1] == child else siblings.index(child)]
        if removed:
            children = self.nodes[id].children
            at = children.index(previous) + 1 if previous is not None and previous in children else 0
            children[at:at] = removed
            self.parents |= dict.fromkeys(removed, id)
