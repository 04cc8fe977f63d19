"""The captured pages of a trace. `report/html/page/replay.js` draws them."""

from typing import Any

from msgspec import Struct, field


class View(Struct, frozen=True, omit_defaults=True):
    """One window at one moment."""

    url: str
    width: int
    height: int
    root: int = 0
    """The index of its document in `Pages.nodes`."""


class Pages(Struct, frozen=True):
    """All the views of a trace, and what they share."""

    views: list[View] = field(default_factory=list)
    nodes: list[Any] = field(default_factory=list)
    """As `page_nodes.py` describes them."""
    assets: list[str] = field(default_factory=list)
    """Images and fonts, as data URLs."""


class Glimpse(Struct, frozen=True):
    """A view that is no step's: `text` was shown for `seconds`, or else the page was about to navigate."""

    at: float
    view: int
    context: str = ""
    text: str = ""
    seconds: float = 0


class Captured(Struct, frozen=True):
    """Masked and bounded pages. `before` and `after` map a step's number to the index of a view."""

    pages: Pages = field(default_factory=Pages)
    before: dict[int, int] = {}
    after: dict[int, int] = {}
    glimpses: list[Glimpse] = []
    notes: list[str] = []
