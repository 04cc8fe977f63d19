"""`expect`."""

from typing import Any

from tiercel.playwright.proxy import Proxy, duration
from tiercel.ui.expect import expect as ui_expect

__tracebackhide__ = True


class LocatorAssertions(Proxy):
    """What `expect` returns."""

    _asserts = True

    def __getattr__(self, name: str) -> Any:
        return lambda *args, timeout=5000, **keywords: self._call(
            name, *args, timeout=duration(timeout or 5000), **keywords
        )


def expect(actual: Proxy, message: str | None = None) -> LocatorAssertions:
    """Assertions that wait until they hold."""
    return LocatorAssertions(ui_expect(actual._inner, message or ""))
