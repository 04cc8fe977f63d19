"""`ui`: a window, or a frame inside one."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from tiercel.config.ui import ColorScheme
from tiercel.ui import emulation, screenshots, script
from tiercel.ui.assertions import PageAssertions
from tiercel.ui.bridge import BridgeCalls
from tiercel.ui.clock import Clock
from tiercel.ui.console import ConsoleMessage, PageError
from tiercel.ui.cuts import shorten
from tiercel.ui.errors import DialogOpen, Interrupted, UiError
from tiercel.ui.inputs import Keyboard, Mouse
from tiercel.ui.locator import Locator
from tiercel.ui.navigation import LoadState, Navigation
from tiercel.ui.network import Response
from tiercel.ui.patterns import Text
from tiercel.ui.steps import Query
from tiercel.ui.storage import StorageCalls
from tiercel.ui.visit import DOCUMENTS, Override, Step, Timeout
from tiercel.ui.waiter import Waiter
from tiercel.ui.windows import WindowCalls

__tracebackhide__ = True


class Ui(BridgeCalls, StorageCalls, WindowCalls):
    def _waiter(self, doing: str, timeout: Timeout = None) -> Waiter:
        return Waiter(self._window, self._query, doing, timeout)

    @contextmanager
    def _navigating(self, doing: str, state: LoadState, timeout: Timeout) -> Iterator[Navigation]:
        with self._window.visit.step(doing):
            yield Navigation(self._window, self._query, doing, state, timeout)

    def goto(
        self, url: str | Path, *, wait_until: LoadState = "load", timeout: Timeout = None
    ) -> Response | None:
        """An error status is no failure: the response has it."""
        with self._navigating(f"go to {shorten(str(url), 200)}", wait_until, timeout) as navigation:
            return navigation.goto(url)

    def reload(self, *, wait_until: LoadState = "load", timeout: Timeout = None) -> Response | None:
        with self._navigating("reload", wait_until, timeout) as navigation:
            return navigation.reload()

    def go_back(self, *, wait_until: LoadState = "load", timeout: Timeout = None) -> Response | None:
        with self._navigating("go back", wait_until, timeout) as navigation:
            return navigation.go(-1)

    def go_forward(self, *, wait_until: LoadState = "load", timeout: Timeout = None) -> Response | None:
        with self._navigating("go forward", wait_until, timeout) as navigation:
            return navigation.go(1)

    def wait_for_load_state(self, state: LoadState = "load", *, timeout: Timeout = None) -> None:
        with self._navigating(f"wait for {state}", state, timeout) as navigation:
            navigation.arrive()

    def wait_for_url(self, url: Text, *, timeout: Timeout = None) -> None:
        PageAssertions(self).to_have_url(url, timeout=timeout)
        self.wait_for_load_state()

    def set_content(self, html: str) -> None:
        """Replace the document, at the same address."""
        with self._window.visit.step("set the content"):
            place, _ = self._waiter("set the content").until("frame")
            place.page.finish(place.page.run(place.context, "(html) => __tiercelWorld.write(html)", html))
            place.context.searched = False

    def _read(self, probe: str) -> str:
        waiter = self._waiter(f"read the {probe}")
        for seen in waiter.watch(probe):
            return str(seen.value)
        raise waiter.timeout()

    @property
    def url(self) -> str:
        with suppress(DialogOpen):
            return self._read("url")
        return self._window.page().frames.main.url

    def title(self) -> str:
        return self._read("title")

    def content(self) -> str:
        return self._read("content")

    def js(self, source: str, *args: object, timeout: Timeout = None) -> Any:
        """The value of an expression, or of a function called with `args`. A promise is awaited."""
        with self._window.visit.step(f"js {script.title(source)}"):
            return script.run(self._waiter("run the script", timeout), source, args, timeout)

    evaluate = js

    def fire(self, source: str, *args: object) -> script.Handle:
        """As `js`, without waiting: for a script that stops at a modal."""
        with self._window.visit.step(f"fire {script.title(source)}"):
            return script.fire(self._waiter("run the script"), source, args)

    def wait_for_function(self, source: str, *args: object, timeout: Timeout = None) -> Any:
        """Run a script again and again until its value is true, as JavaScript sees it, and return that."""
        waiter = self._waiter(f"get a true value from {script.title(source)}", timeout)
        with self._window.visit.step(f"wait for {script.title(source)}"):
            for _ in waiter.deadline.attempts(longest_pause=0.02):
                with suppress(Interrupted):
                    value = script.run(self._waiter(waiter.doing), source, args, None)
                    if value not in (None, False, "") and value == value:
                        return value
                    waiter.log = [f"it last gave {value!r}"]
            raise waiter.timeout()

    def set_default_timeout(self, timeout: float | str) -> None:
        """For the rest of this test."""
        self._window.visit.timeout = self._window.visit.seconds(timeout)

    def add_init_script(self, source: str) -> None:
        """Run this in each later document of the test, before the document's own scripts."""
        override = Override("Page.addScriptToEvaluateOnNewDocument", {"source": source}, DOCUMENTS)
        self._window.override(f"script {len(self._window.visit.overrides)}", override)

    def cdp(self, method: str, params: Mapping[str, Any] | None = None, /, **more: Any) -> dict[str, Any]:
        """Send any command of the Chrome DevTools Protocol, and return its result."""
        page, given = self._window.page(), {**(params or {}), **more}
        page.visit.sent_raw_commands = True
        with page.visit.step(f"cdp {method}"):
            if method.startswith(("Browser.", "SystemInfo.", "Target.")) and "Window" not in method:
                return page.connection.call(method, given)
            session = self._waiter(method).document()[2].session if self._query.frames else None
            reply = page.send(method, given, session)
            page.wait(lambda: reply.done, page.visit.navigation_timeout, through_dialogs="Dialog" in method)
            return page.finish(reply, 0)

    @property
    def endpoint(self) -> str:
        """The address for another client, such as Playwright's `connect_over_cdp`."""
        self._window.visit.footprint.spoil("another client may have joined")
        return self._window.target.endpoint()

    def click(self, selector: str, **options: Any) -> None:
        self.find(selector).click(**options)

    def fill(self, selector: str, value: str, *, timeout: Timeout = None) -> None:
        self.find(selector).fill(value, timeout=timeout)

    def press(self, selector_or_key: str, key: str | None = None, *, timeout: Timeout = None) -> None:
        """`press(key)` goes to whatever has the focus, and `press(selector, key)` to that element."""
        if key is None:
            self.keyboard.press(selector_or_key)
        else:
            self.find(selector_or_key).press(key, timeout=timeout)

    @property
    def keyboard(self) -> Keyboard:
        return Keyboard(self._window)

    @property
    def mouse(self) -> Mouse:
        return Mouse(self._window)

    @property
    def clock(self) -> Clock:
        return Clock(self._window)

    def screenshot(self, path: str | Path | None = None, *, full_page: bool = False) -> bytes:
        """A PNG of the window, or of this frame."""
        if self._query.frames:
            return Locator(self._window, Query(self._query.frames[:-1], self._query.frames[-1])).screenshot(
                path
            )
        with self._window.visit.step("screenshot"):
            return screenshots.save(screenshots.of_page(self._waiter("take a screenshot"), full_page), path)

    def set_viewport_size(self, size: Mapping[str, int] | int, height: int | None = None) -> None:
        """`(800, 600)`, or `({"width": 800, "height": 600})`."""
        width, height = (size, height) if isinstance(size, int) else (size["width"], size["height"])
        if height is None:
            raise TypeError("set_viewport_size() needs a width and a height.")
        self._emulate("viewport", emulation.viewport((width, height)), emulation.viewport(None))

    def emulate_media(
        self,
        *,
        color_scheme: ColorScheme | None = None,
        reduced_motion: str | None = None,
        media: str | None = None,
    ) -> None:
        """What is not given stays as it is."""
        earlier = self._window.visit.overrides.get("media")
        self._emulate(
            "media", emulation.media(color_scheme, reduced_motion, media, earlier), emulation.media()
        )

    def _emulate(self, key: str, override: Override, neutral: Override) -> None:
        earlier = self._window.visit.overrides.get(key, neutral)
        self._window.override(key, replace(override, undo=earlier.undo or earlier))
        self._waiter("draw the page").until("frame")  # media queries and resize listeners go by frames

    def grant_permissions(self, permissions: Sequence[str], *, origin: str | None = None) -> None:
        """By their names in the Permissions API, such as "geolocation" or "clipboard-read"."""
        emulation.grant(self._window.page(), permissions, origin)

    def _catch_up_with_console(self) -> None:
        with suppress(UiError):
            self._read("url")

    @property
    def console(self) -> list[ConsoleMessage]:
        self._catch_up_with_console()
        return list(self._window.visit.console.messages.copy())

    @property
    def errors(self) -> list[PageError]:
        """Exceptions and rejections that the page did not catch."""
        self._catch_up_with_console()
        return list(self._window.visit.console.errors.copy())

    page_errors = errors

    @property
    def steps(self) -> list[Step]:
        """What this test has done so far."""
        return list(self._window.visit.steps)
