"""What a locator can tell of its elements."""

from pathlib import Path
from typing import Any

from tiercel.core.always_true import must_be_called
from tiercel.ui import screenshots, script
from tiercel.ui.scope import Scope
from tiercel.ui.visit import Timeout
from tiercel.ui.waiter import NOTHING, Waiter

__tracebackhide__ = True


class Readable(Scope):
    """Reads wait for the element to exist, and no longer. To wait for a value, use `expect`."""

    def _waiter(self, verb: str, timeout: Timeout, *, acts: bool = False) -> Waiter:
        return Waiter(self._window, self._query, f"{verb} {self._query}", timeout, acts=acts)

    def _read(self, probe: str, timeout: Timeout, argument: str | None = None) -> Any:
        waiter = self._waiter("read", timeout)
        for seen in waiter.watch(probe, argument):
            if seen.count:
                return seen.value
            waiter.log = waiter.log or [NOTHING]
        raise waiter.timeout()

    def _glance(self, probe: str, *, every: bool = False) -> Any:
        waiter = Waiter(self._window, self._query, f"read {self._query}", None, heals=False)
        waiter.note_count()
        for seen in waiter.watch(probe, every=every):
            return seen.value
        raise waiter.timeout()

    @must_be_called
    def count(self) -> int:
        return int(self._glance("count", every=True))

    def all_text_contents(self) -> list[str]:
        return list(self._glance("textContent", every=True))

    def all_inner_texts(self) -> list[str]:
        return list(self._glance("innerText", every=True))

    @must_be_called
    def is_visible(self) -> bool:
        return bool(self._glance("visible"))

    @must_be_called
    def is_hidden(self) -> bool:
        return not self.is_visible()

    @must_be_called
    def is_enabled(self, *, timeout: Timeout = None) -> bool:
        return bool(self._read("enabled", timeout))

    @must_be_called
    def is_disabled(self, *, timeout: Timeout = None) -> bool:
        return not self.is_enabled(timeout=timeout)

    @must_be_called
    def is_editable(self, *, timeout: Timeout = None) -> bool:
        return bool(self._read("editable", timeout))

    @must_be_called
    def is_checked(self, *, timeout: Timeout = None) -> bool:
        return self._read("checked", timeout) is True

    @must_be_called
    def text_content(self, *, timeout: Timeout = None) -> str:
        return str(self._read("textContent", timeout))

    @must_be_called
    def inner_text(self, *, timeout: Timeout = None) -> str:
        return str(self._read("innerText", timeout))

    @must_be_called
    def inner_html(self, *, timeout: Timeout = None) -> str:
        return str(self._read("html", timeout))

    @must_be_called
    def input_value(self, *, timeout: Timeout = None) -> str:
        return str(self._read("value", timeout))

    def get_attribute(self, name: str, *, timeout: Timeout = None) -> str | None:
        value: str | None = self._read("attribute", timeout, name)
        return value

    def bounding_box(self, *, timeout: Timeout = None) -> dict[str, float] | None:
        """x, y, width and height in the window, or None if it is not visible."""
        return screenshots.box_in_window(self._waiter("measure", timeout))

    def js(self, function: str, *args: object, timeout: Timeout = None) -> Any:
        """Call a function with the element and then `args`, as `ui.js` does."""
        with self._window.visit.step(f"js on {self._query}: {script.title(function)}"):
            return script.run_on_element(self._waiter("run a script on", timeout), function, args)

    evaluate = js

    def screenshot(self, path: str | Path | None = None, *, timeout: Timeout = None) -> bytes:
        """A PNG of the element."""
        with self._window.visit.step(f"screenshot {self._query}"):
            return screenshots.save(screenshots.of_element(self._waiter("photograph", timeout)), path)
