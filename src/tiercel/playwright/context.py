"""An isolated user of a browser."""

from contextlib import ExitStack

from tiercel.playwright.page import Tabs
from tiercel.playwright.proxy import Proxy
from tiercel.playwright.run import RUN
from tiercel.ui.driver import Driver

__tracebackhide__ = True


class BrowserContext(Tabs):
    """Its `_inner` is the `ui` of its first tab."""

    def __init__(self, driver: Driver, browser: Proxy) -> None:
        self._endings = ExitStack()
        super().__init__(self._endings.enter_context(driver.open(RUN.evidence)))
        RUN.contexts.append(self._inner)
        self._endings.callback(RUN.contexts.remove, self._inner)
        self.browser = browser
        self._follow()

    def close(self) -> None:
        """Close its tabs, and forget all that they stored."""
        self._closing()
        self._endings.close()
