"""An isolated user of a browser."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self

from tiercel.core.files import write_atomically
from tiercel.playwright.network import Routing
from tiercel.playwright.page import Page, Tabs
from tiercel.playwright.proxy import Callback, Proxy, duration, missing
from tiercel.playwright.run import RUN
from tiercel.playwright.scripts import ContextScripts
from tiercel.ui.driver import Driver, keep_pages

__tracebackhide__ = True


class Tracing(Proxy):
    """Records nothing. Tiercel saves its own evidence of a failure."""

    def _ignore(self, *_: object, **__: object) -> None:
        pass

    start = stop = start_chunk = stop_chunk = group_end = _ignore

    @contextmanager
    def group(self, name: str, **_: object) -> Iterator[None]:
        """Does nothing, with or without `with`."""
        yield


class CDPSession(Proxy):
    """A DevTools Protocol session with one page."""

    def __init__(self, page: Page) -> None:
        self._page, self._is_detached = page, False
        self._listeners = listeners = page._inner._test.listeners
        browser = page._inner._window.browser()
        super().__init__(browser.devtools_session(page._scope, partial(listeners.emit, page=self)))

    def _check_open(self) -> None:
        if self._is_detached or self._page.is_closed():
            raise ValueError("Target page, context or browser has been closed")

    def detach(self) -> None:
        """End the session."""
        self._check_open()
        self._is_detached = True
        self._inner.detach()

    def send(self, method: str, params: dict[str, Any] | None = None) -> Any:
        """Send a command, and return its result."""
        self._check_open()
        result = self._inner.call(method, params or {})
        self._listeners.run_due()
        return result

    def on(self, event: str, f: Callable[..., object]) -> None:
        """Call `f` with the parameters of each later event."""
        if "." not in event:
            raise missing(f'CDPSession.on("{event}")')
        self._listeners.add(event, Callback(f), self)

    def once(self, event: str, f: Callable[..., object]) -> None:
        """Call `f` for the next event."""
        self.on(event, f)
        self._listeners.all[-1].once = True

    def remove_listener(self, event: str, f: Callable[..., object]) -> None:
        """Stop calling `f`."""
        for one in self._listeners.all:
            if (one.event, one.handler, one.page) == (event, Callback(f), self):
                self._listeners.remove(one)


def _completed(cookies: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{"sameSite": "Lax"} | one for one in cookies]


class BrowserContext(Tabs, Routing, ContextScripts):
    """Its `_inner` is the `ui` of its first tab. It may last for many tests."""

    _same_methods = "grant_permissions clear_permissions set_geolocation set_offline"
    _has_navigation_timeout = False

    def __init__(self, driver: Driver, browser: Any, settings: dict[str, Any]) -> None:
        self._endings = ExitStack()
        super().__init__(self._endings.enter_context(driver.open(RUN.evidence, changes=settings)))
        RUN.contexts.append(self._inner)
        self._endings.callback(RUN.contexts.remove, self._inner)
        self.browser, self.tracing = browser, Tracing("<Tracing>")
        self._follow()

    def __repr__(self) -> str:
        return f"<BrowserContext browser={self.browser}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def set_default_timeout(self, timeout: float) -> None:
        """For actions and waits, and for navigations unless they have their own default."""
        test = self._inner._test
        test.timeout = test.seconds(duration(timeout))
        if not self._has_navigation_timeout:
            test.load_timeout = test.timeout

    def set_default_navigation_timeout(self, timeout: float) -> None:
        """For navigations."""
        test, self._has_navigation_timeout = self._inner._test, True
        test.load_timeout = test.seconds(duration(timeout))

    def cookies(self, urls: str | list[str] | None = None) -> list[Any]:
        """All cookies, or those for these URLs."""
        return _completed(self._inner.cookies(urls or None))

    def add_cookies(self, cookies: list[dict[str, Any]]) -> None:
        """Unlike in `ui`, nothing is taken from the current page."""
        if not all(one.get("url") or (one.get("domain") and one.get("path")) for one in cookies):
            raise ValueError("Cookie should have a url or a domain/path pair.")
        self._inner.add_cookies(cookies)

    def clear_cookies(self, *, name: Any = None, domain: Any = None, path: Any = None) -> None:
        """Delete the cookies that match every given string or pattern."""
        wanted = {key: one for key, one in {"name": name, "domain": domain, "path": path}.items() if one}

        def matches(cookie: dict[str, Any]) -> bool:
            return all(
                one.search(cookie[key]) if isinstance(one, re.Pattern) else one == cookie[key]
                for key, one in wanted.items()
            )

        if wanted:
            self._inner.add_cookies([one | {"expires": 1} for one in self._inner.cookies() if matches(one)])
        else:
            self._inner.clear_cookies()

    def storage_state(self, *, path: str | Path | None = None, indexed_db: bool = False) -> Any:
        """The cookies and localStorage. `path` saves them too."""
        if indexed_db:
            raise missing("BrowserContext.storage_state(indexed_db=)")
        found = self._inner.storage_state()
        state = {"cookies": _completed(found["cookies"]), "origins": found["origins"]}
        if path:
            write_atomically(Path(path), json.dumps(state, indent=2).encode(), mode=0o600)
        return state

    def new_cdp_session(self, page: Any) -> CDPSession:
        """A session of the suite's own."""
        if not isinstance(page, Page):
            raise missing("BrowserContext.new_cdp_session(frame)")
        return CDPSession(page)

    def is_closed(self) -> bool:
        """Whether it has been closed."""
        return self._inner._test.over

    def close(self, *, reason: str = "") -> None:
        """Close its tabs, and forget all that they stored."""
        if not self.is_closed():
            with self._endings:
                self._closing()
                if RUN.contexts[1:]:  # the test may go on in another
                    keep_pages(self._inner)
