"""Loads documents, in a page or a frame."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from tiercel.core.waiting import show_duration
from tiercel.playwright.network import url_test
from tiercel.playwright.proxy import Proxy, duration
from tiercel.ui.api.navigation import EndOfHistory, Navigation
from tiercel.ui.text.patterns import show

__tracebackhide__ = True


class Navigating(Proxy):
    """What a page and a frame share. Its `_inner` is a `Ui`."""

    _same_methods = "reload"

    def _move(self, how: Callable[..., Any], *args: Any, **options: Any) -> Any:
        """A move within the document has no response, and neither has one past the end of the history."""
        navigation, response = Navigation(self._inner._subject), None
        with suppress(EndOfHistory):
            response = how(navigation, *args, **options)
        if navigation.started_download:
            raise ValueError("Download is starting")
        return response if navigation.changed_document else None

    def goto(self, url: str, **options: Any) -> Any:
        """Open a URL, and return the response. Only a base URL completes a relative one."""
        is_whole = urlsplit(url).scheme or url.startswith(("localhost", "127.0.0.1"))
        if not (is_whole or self._inner._test.settings.base_url):
            raise ValueError(f'Cannot navigate to invalid URL "{url}". Add http://, or set base_url.')
        return self._move(Navigation.goto, url, **options)

    def go_back(self, **options: Any) -> Any:
        """Go to the previous page, and return its response."""
        return self._move(Navigation.go_back, **options)

    def go_forward(self, **options: Any) -> Any:
        """Go to the next page, and return its response."""
        return self._move(Navigation.go_forward, **options)

    def wait_for_load_state(self, state: Any = None, *, timeout: Any = None) -> None:
        """Wait until the document has reached this state."""
        self._inner.wait_for_load_state(state or "load", timeout=timeout)

    def _destination(self, url: Any) -> tuple[str, Callable[[str], object]]:
        if url is None:
            return "another page", lambda _: True
        return show(url), url_test(url, self._inner._test)

    def wait_for_url(self, url: Any, *, wait_until: Any = "load", timeout: Any = None) -> None:
        """Wait for a URL that matches a glob, a pattern or a function."""
        Navigation(self._inner._subject).arrive(*self._destination(url), wait_until, timeout)

    def expect_navigation(self, *, url: Any = None, wait_until: Any = "load", timeout: Any = None) -> Any:
        """Wait for the navigation that the `with` block starts."""
        return Navigation(self._inner._subject).expect_navigation(
            *self._destination(url), wait_until, timeout
        )

    def wait_for_timeout(self, timeout: Any) -> None:
        """Let time pass, and handle events meanwhile."""
        window = self._inner._window
        # A keyword has already been converted, and its 0 to the longest of waits.
        span = duration(timeout)
        seconds = 0 if span == duration(0) else window.test.seconds(span)
        with window.test.step(f"wait for {show_duration(seconds)}"):
            window.wait(lambda: None, seconds, through_dialogs=True)
