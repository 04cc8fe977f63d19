"""The clock of a context."""

from datetime import date, datetime
from typing import Any

from tiercel.playwright.proxy import Proxy, missing
from tiercel.ui.api import clock

__tracebackhide__ = True


def _moment(time: Any) -> Any:
    """Playwright reads text as JavaScript does, where a date with no time is in UTC."""
    if not isinstance(time, str):
        return time
    try:
        return f"{date.fromisoformat(time)}T00:00Z" if len(time) == 10 else datetime.fromisoformat(time)
    except ValueError:
        raise missing(f"Clock with a date that is not in ISO 8601 ({time!r})") from None


class Clock(Proxy, of=clock.Clock):
    """Fakes time and timers."""

    _same_methods = "fast_forward resume run_for"

    def install(self, *, time: Any = None) -> None:
        """Start the fake clock."""
        self._inner.install(_moment(time))

    def pause_at(self, time: Any) -> None:
        """Jump to this moment, and stop there."""
        self._inner.pause_at(_moment(time))

    def set_fixed_time(self, time: Any) -> None:
        """Freeze the date, while timers run."""
        self._inner.set_fixed_time(_moment(time))

    def set_system_time(self, time: Any) -> None:
        """Change the date without firing timers."""
        self._inner.set_system_time(_moment(time))
