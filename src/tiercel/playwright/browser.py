"""Launches browsers."""

from typing import Any, Self

from tiercel.playwright.context import BrowserContext
from tiercel.playwright.proxy import Proxy, missing
from tiercel.playwright.run import RUN
from tiercel.ui.driver import Driver, overridden

__tracebackhide__ = True


class Browser(Proxy):
    """Its `_inner` is a `Driver`."""

    def new_context(self) -> BrowserContext:
        """An isolated user."""
        return BrowserContext(self._inner, self)

    def close(self) -> None:
        """Stop the browser."""
        self._inner.close()


class BrowserType(Proxy):
    """An engine. Its `_inner` is its name."""

    @property
    def name(self) -> Any:
        """ "chromium", "firefox" or "webkit"."""
        return self._inner

    def launch(self, *, headless: bool = True, args: Any = ()) -> Browser:
        """A browser, which starts with its first context."""
        if self._inner != "chromium":
            raise missing(f"{self._inner}.launch")
        changes = {"target": "browser", "headless": headless, "args": [*RUN.config.ui.args, *args]}
        settings = overridden(RUN.config, changes | {"timeout": "30s"}, "launch()")
        RUN.endings.callback((driver := Driver(RUN.config, settings, RUN.services)).close)
        return Browser(driver)


class Playwright(Proxy):
    """What `sync_playwright()` gives. It has nothing to start."""

    def __init__(self) -> None:
        super().__init__("<Playwright>")
        self.chromium, self.firefox, self.webkit = map(BrowserType, ("chromium", "firefox", "webkit"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> Self:
        """Itself."""
        return self

    def stop(self) -> None:
        """Close the browsers that it launched."""
