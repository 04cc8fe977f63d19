"""What a `Ui` or a `Locator` refers to, which it passes to the objects that do its work."""

import sys
from collections.abc import Callable
from time import monotonic

from msgspec import Struct

from tiercel.ui.automation.queries import Query
from tiercel.ui.automation.waiter import Waiter
from tiercel.ui.automation.window import Window
from tiercel.ui.healing.healer import Healer
from tiercel.ui.screenshots.baselines import Baselines
from tiercel.ui.state.current_test import Timeout


class Addons(Struct, frozen=True):
    """Optional features, which the `ui` fixture or `launch` provides."""

    healer: Healer | None = None
    baselines: Baselines | None = None
    advise: Callable[[Callable[[], bytes], str], None] | None = None
    """Takes a function that makes a screenshot and a question about it, and records an advisory check."""


class Subject(Struct, frozen=True):
    """A window, a frame inside it, or the elements that a query finds there."""

    window: Window
    addons: Addons
    query: Query = Query()

    def at(self, query: Query) -> "Subject":
        """Another query in the same window."""
        return Subject(self.window, self.addons, query)

    def waiter(self, doing: str, timeout: Timeout = None, acts: bool = False, heals: bool = True) -> Waiter:
        """Start a wait. Counts and checks of absence never heal: they use the query as it is written."""
        healer = self.addons.healer
        waiter = Waiter(self.window, self.query, doing, timeout, healer if heals else None)
        waiter.acts = acts
        if healer and not heals:
            healer.note_count(waiter)
        return waiter

    def use(self) -> None:
        """Note where the test is looking. If it is cleaning up after an error, keep the scene first."""
        test = self.window.test
        if sys.exception():
            from tiercel.ui.trace import scene

            scene.notice(test)
        history = test.history
        history.window, history.query, history.used_at = self.window, self.query, monotonic()
        if test.on_use:
            test.on_use(test)


class Bound:
    """The base of every object that works on one subject."""

    _uses_the_page = True

    def __init__(self, subject: Subject) -> None:
        self._subject, self._window, self._query = subject, subject.window, subject.query
        self._test = subject.window.test
        if self._uses_the_page:
            subject.use()
