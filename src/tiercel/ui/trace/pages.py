"""Captures the pages of a failed test."""

from collections.abc import Sequence

from tiercel.ui.backend import recording
from tiercel.ui.backend.copies import keep
from tiercel.ui.backend.page import Page
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.trace.page_format import Captured


def salvage(test: CurrentTest, pages: Sequence[Page]) -> None:
    """Save what a later `capture` needs of these windows, which may close before it. It never raises."""
    from tiercel.ui.trace.page_assets import save_resources

    if test.settings.trace:
        copies = recording.copy_now(pages)
        for copy in copies:
            keep(test, copy)
        save_resources(test, [page for page in pages if any(one.frame is page.main for one in copies)])


def capture(contexts: Sequence[tuple[CurrentTest, Sequence[Page]]]) -> Captured:
    """What each context's windows have shown during the test. It never raises for a page that is gone."""
    from tiercel.ui.trace.page_views import Views

    traced = [(test, pages) for test, pages in contexts if test.settings.trace]
    return Views(traced).captured() if traced else Captured()
