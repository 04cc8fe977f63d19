"""The captured pages of a trace. `report/html/page/replay.js` draws them."""

from collections.abc import Sequence

from msgspec import Struct, field

from tiercel.ui.backend.page import Page
from tiercel.ui.state.current_test import CurrentTest


class View(Struct, frozen=True, omit_defaults=True):
    """One window at one moment."""

    url: str
    width: int
    height: int


class Pages(Struct, frozen=True):
    """All the views of a trace, and what they share."""

    views: list[View] = field(default_factory=list)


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


def capture(contexts: Sequence[tuple[CurrentTest, Sequence[Page]]]) -> Captured:
    """What each context's windows have shown during the test. It never raises for a page that is gone."""
    return Captured()
