"""A tab, and the part of a context that keeps its tabs."""

from collections.abc import Callable
from math import inf
from typing import Any, Self, cast

from tiercel.core.waiting import Deadline
from tiercel.playwright.emulation import PageEmulation
from tiercel.playwright.events import PAGE_MAKERS, Emitter, expecting, page_of
from tiercel.playwright.frame import PageScripts
from tiercel.playwright.network import PageRouting
from tiercel.playwright.proxy import WRAPPERS, Callback, missing
from tiercel.playwright.screenshots import Photographing
from tiercel.ui.api.element_reads import Reads
from tiercel.ui.api.events import CONTEXT_CLOSE
from tiercel.ui.api.facade import Ui
from tiercel.ui.api.windows import Windows
from tiercel.ui.backend.page import Page as Tab
from tiercel.ui.state.console import source_of
from tiercel.ui.trace import scene

__tracebackhide__ = True

_CLOSED = "Target page, context or browser has been closed"

WRAPPERS[Ui] = lambda ui: page_of(ui._window.page())


class _Clearer:
    """Calls the suite's handler while its locator is visible."""

    def __init__(self, locator: Any, handler: Callable[..., object], times: float, waits: bool) -> None:
        self.locator, self._handler, self._times, self._waits = locator, Callback(handler), times, waits

    def __call__(self, deadline: Deadline) -> None:
        inner = self.locator._inner
        if self._times > 0 and inner.is_visible():
            self._times -= 1
            self._handler(self.locator)
            if self._waits:
                inner.wait_for(state="hidden", timeout=f"{deadline.seconds:f}s")


class Page(PageEmulation, PageRouting, Photographing, PageScripts):
    """One tab of a context."""

    _same_properties = "keyboard mouse touchscreen"
    _scope: Tab
    _owns_context = False
    _last_url = ""
    video = None

    def __init__(self, tab: Tab, context: "Tabs") -> None:
        super().__init__(Ui(Windows(context._inner._subject).of(tab)))
        self.context, self._scope, self._is_closed = context, tab, False

    def __repr__(self) -> str:
        return f"<Page url={self.url!r}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def url(self) -> str:
        """The latest URL that the browser has reported."""
        return self._last_url or self._scope.main.url or "about:blank"

    def set_default_timeout(self, timeout: Any) -> None:
        """It applies to the context's other pages too."""
        self.context.set_default_timeout(timeout)

    def set_default_navigation_timeout(self, timeout: Any) -> None:
        """It applies to the context's other pages too."""
        self.context.set_default_navigation_timeout(timeout)

    expect_console_message = expecting("console")
    expect_download = expecting("download")
    expect_file_chooser = expecting("filechooser")
    expect_popup = expecting("popup")

    def _own(self, log: list[Any]) -> list[Any]:
        return [one for one in log if source_of(one).page is self._scope and "cleared" not in vars(one)]

    def console_messages(self) -> list[Any]:
        """The latest messages."""
        return [one for one in self._own(self._inner.console) if one.type != "pageerror"]

    def page_errors(self) -> list[Any]:
        """The latest uncaught errors."""
        return self._own(self._inner.errors)

    def clear_console_messages(self) -> None:
        """Forget the messages so far. They remain in the evidence."""
        for one in self._own(self._inner.console):
            vars(one)["cleared"] = True

    def clear_page_errors(self) -> None:
        """Forget the errors so far. They remain in the evidence."""
        for one in self._own(self._inner.errors):
            vars(one)["cleared"] = True

    def add_locator_handler(
        self, locator: Any, handler: Callable[..., object], *, no_wait_after: bool = False, times: float = inf
    ) -> None:
        """Before each action and assertion, call the handler if the locator is visible."""
        self._inner._window.clearers.append(_Clearer(locator, handler, times, not no_wait_after))

    def remove_locator_handler(self, locator: Any) -> None:
        """Remove the handlers of an equal locator."""
        clearers, query = self._inner._window.clearers, str(locator._inner._query)
        clearers[:] = [one for one in clearers if str(cast(_Clearer, one).locator._inner._query) != query]

    def aria_snapshot(self, **options: Any) -> str:
        """The page's accessibility tree, as YAML."""
        return Reads(self._inner._subject).aria_snapshot(**options)

    def opener(self) -> Any:
        """The page that opened this popup, while it is open."""
        page = page_of(self._scope.opener)
        return None if not page or page.is_closed() else page

    def bring_to_front(self) -> None:
        """Every page already behaves as if it were in front."""

    def pause(self) -> None:
        """Wait for Enter in the terminal. Without a window there is nothing to pause for."""
        if not self._inner._test.settings.headless:
            self._inner.pause()

    def is_closed(self) -> bool:
        """Whether it has been closed, by the test or by itself."""
        return self._is_closed or self._scope.closed or self._scope.is_disconnected

    def close(self, *, run_before_unload: bool = False, reason: str = _CLOSED) -> None:
        """Close it. A context needs its first tab, so that one is only left blank."""
        if run_before_unload:
            raise missing("Page.close(run_before_unload=)")
        self._scope.catch_up()
        self._last_url = self.url
        if self._owns_context:
            self.context.close()
        elif self._scope is self.context._first and not self.is_closed():
            Windows(self._inner._subject).blank()
        elif not self.is_closed():
            self._inner.close()
        self._retire(reason)
        self._inner._test.listeners.run_due()

    def _retire(self, reason: str) -> None:
        if not self.is_closed():
            self._scope.emit("close", self._scope)
        self._is_closed = True
        self._inner._window.retire(reason)


class Tabs(Emitter):
    """What a context does with its pages. Its `_inner` is the `ui` of its first tab."""

    def _follow(self) -> None:
        test = self._inner._test
        self._first, self._pages = self._inner._window.page(), dict[Tab, Page]()
        test.modals.dismisses_unheard = True
        PAGE_MAKERS[test] = self._page
        test.cleanups.callback(PAGE_MAKERS.pop, test)

    def _page(self, tab: Tab) -> Page:
        return self._pages.get(tab) or self._pages.setdefault(tab, Page(tab, self))

    def _closing(self) -> None:
        scene.notice(self._inner._test)
        for page in self.pages:
            page._scope.catch_up()
        self._inner._test.routes.settle(self._inner._test.timeout)
        for page in self.pages:
            page._retire(_CLOSED)
        self._inner._test.listeners.emit(CONTEXT_CLOSE, self)

    expect_console_message = expecting("console")
    expect_page = expecting("page")

    @property
    def pages(self) -> list[Page]:
        """The open pages, oldest first."""
        tabs = [] if self._inner._test.over else self._inner._window.target.pages()
        pages = [self._page(tab) for tab in tabs if tab is not self._first or tab in self._pages]
        return [page for page in pages if not page.is_closed()]

    def new_page(self) -> Page:
        """Open a tab."""
        if self._first in self._pages:
            tab = self._inner.new_tab()._window.page()
        else:
            self._inner._window.check_test_is_running()
            (tab := self._first).announce()
        page = self._page(tab)
        self._inner._test.listeners.run_due()
        return page
