"""Reads a page's document, and runs scripts in it."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from tiercel.ui.api.element_reads import Reads
from tiercel.ui.api.subject import Bound
from tiercel.ui.automation import script
from tiercel.ui.backend.frames import LoadState, World
from tiercel.ui.errors import DialogOpen, UiError
from tiercel.ui.screenshots import capture
from tiercel.ui.state.console import Console
from tiercel.ui.state.current_test import Timeout

__tracebackhide__ = True

# An unhandled rejection is reported in a later task. A `toggle` event waits in the same queue.
_AFTER_QUEUED_REJECTIONS = """() => new Promise((done) => {
  const details = document.createElementNS("http://www.w3.org/1999/xhtml", "details");
  details.ontoggle = () => done();
  details.open = true;
})"""
_WRITE = "(html, until) => __tiercelWorld.write(html, until)"
_EVENTS = {"commit": "", "domcontentloaded": "DOMContentLoaded", "load": "load"}


class Document(Bound):
    """The document of a window or a frame."""

    def _read(self, probe: str) -> str:
        return str(self._subject.waiter(f"read the {probe}").glance(probe))

    def url(self) -> str:
        """The current URL, even while a dialog is open."""
        with suppress(DialogOpen):
            return self._read("url")
        return self._window.page().main.url

    def title(self) -> str:
        """The document's title."""
        return self._read("title")

    def content(self) -> str:
        """The document's HTML."""
        return self._read("content")

    def console(self) -> Console:
        """The test's console, once the page has reported everything so far."""
        self._window.target.require("console messages")
        with suppress(UiError):
            page, _, world = self._subject.waiter("read the console").document()
            page.finish(world.run(_AFTER_QUEUED_REJECTIONS))
        return self._test.console

    def set_content(self, html: str, *, wait_until: LoadState = "load", timeout: Timeout = None) -> None:
        """Replace the document with this HTML. The URL stays the same."""
        with self._test.step("set the content"):
            if wait_until not in _EVENTS:
                raise ValueError(f'"{wait_until}" is not one of {", ".join(_EVENTS)}.')
            place, _ = self._subject.waiter("set the content", timeout).until("frame")
            reply = place.world.run(_WRITE, html, _EVENTS[wait_until])
            place.page.finish(reply, self._test.seconds(timeout, self._test.navigation_timeout))
            place.world.searched = False

    def js(self, source: str, *args: object, timeout: Timeout = None) -> Any:
        """Evaluate an expression, or call a function with `args`, and return its awaited value."""
        with self._test.step(f"js {script.title(source)}"):
            return script.run(self._subject.waiter("run the script", timeout), source, args, timeout)

    def fire(self, source: str, *args: object) -> script.Handle:
        """Like `js`, but returns at once. Use it for a script that stops at a modal."""
        with self._test.step(f"fire {script.title(source)}"):
            return script.fire(self._subject.waiter("run the script"), source, args)

    def wait_for_function(self, source: str, *args: object, timeout: Timeout = None) -> Any:
        """Run a script repeatedly until its value is truthy in JavaScript, and return that value."""
        waiter = self._subject.waiter(f"get a truthy value from {script.title(source)}", timeout)
        return script.until_truthy(waiter, source, args)

    def add_init_script(self, source: str) -> None:
        """Run this in each later document of the test, before the document's own scripts."""
        self._window.browser().add_init_script(source)

    def cdp(self, method: str, params: Mapping[str, Any] | None = None, /, **more: Any) -> dict[str, Any]:
        """Send any command of the Chrome DevTools Protocol, and return its result."""

        def world() -> World | None:
            return self._subject.waiter(method).document()[2] if self._query.frames else None

        page = self._window.page()
        with self._test.step(f"cdp {method}"):
            return page.devtools_for_user(method, {**(params or {}), **more}, world)

    def screenshot(self, path: str | Path | None = None, *, full_page: bool = False) -> bytes:
        """Take a PNG of the window or frame, and save it to `path` if that is given."""
        if self._query.frames:
            return Reads(self._subject.at(self._query.frame_element())).screenshot(path)
        with self._test.step("screenshot"):
            return capture.save(capture.of_page(self._subject.waiter("take a screenshot"), full_page), path)
