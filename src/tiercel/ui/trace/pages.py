"""The captured pages of a trace. `report/html/page/replay.js` draws them."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct, field

from tiercel.ui.backend import recording
from tiercel.ui.backend.page import Page
from tiercel.ui.state.current_test import CurrentTest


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


def salvage(test: CurrentTest, pages: Sequence[Page]) -> None:
    """Save what a later `capture` needs of these windows, which may close before it. It never raises."""
    from tiercel.ui.trace.page_assets import save_resources

    if test.settings.trace:
        copies = recording.copy_now(pages)
        for copy in copies:
            recording.keep(test, copy)
        save_resources(test, [page for page in pages if any(one.frame is page.main for one in copies)])


def capture(contexts: Sequence[tuple[CurrentTest, Sequence[Page]]]) -> Captured:
    """What each context's windows have shown during the test. It never raises for a page that is gone."""
    from tiercel.ui.trace.page_views import Views

    traced = [(test, pages) for test, pages in contexts if test.settings.trace]
    return Views(traced).captured() if traced else Captured()
