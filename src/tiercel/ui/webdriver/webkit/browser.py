"""The windows of one WebKitGTK program, and the settings that apply to all of them."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from tiercel.ui.backend import unsupported
from tiercel.ui.backend.browser import Browser, FileInput
from tiercel.ui.backend.page import Page
from tiercel.ui.backend.windows import WindowInfo
from tiercel.ui.errors import Interrupted, UiError, UiTimeout
from tiercel.ui.webdriver.webkit.changes import Changes, check_media
from tiercel.ui.webdriver.webkit.connection import LISTED, WebKitConnection
from tiercel.ui.webdriver.webkit.cookies import CookieJar, Window
from tiercel.ui.webdriver.webkit.page import WebKitPage
from tiercel.ui.webdriver.webkit.port import Port
from tiercel.ui.wire import Wire

__tracebackhide__ = True

_NAME_YOURSELF = "function (line) { console.dirxml(line) }"


class WebKitBrowser(Browser):
    """`check_process` raises if the connection ended because a process died."""

    def __init__(
        self, port: Port, changes: Changes, check_process: Callable[[], None], *, launched: bool
    ) -> None:
        self.changes, self.check_process, self.launched = changes, check_process, launched
        self.connection = WebKitConnection(port, self._handle)
        self.token = f"tiercel-{os.urandom(8).hex()}"
        self.jar = CookieJar(self._visit if launched else None)
        self.pages: dict[str, WebKitPage] = {}
        self.opening: tuple[Page, str] | None = None
        """The page that last asked for a popup, and the URL that it gave."""
        self._all: dict[str, WebKitPage] = {}
        self._own: WebKitPage | None = None
        """A window that no test sees."""
        self._is_creating = launched
        """A window cannot be attached to until the browser has given it a process."""
        self._only: Page | None = None

    def _handle(self, session: str | None, method: str, params: Wire) -> None:
        target, _, inner = (session or "").partition(" ")
        if method == LISTED:
            self._follow_list()
        elif page := self._all.get(target):
            text = params["message"]["text"] if method == "Console.messageAdded" else ""
            if text.startswith(f"{self.token}/"):
                page.tab.context, page.tab.is_known = text.partition("/")[2], True
            else:
                page.handle_event(inner, method, params)

    def _follow_list(self) -> None:
        listed = self.connection.listed
        if self.connection.automation not in listed:  # WebKit ends the session when a page's process dies
            for page in [one for one in self._all.values() if not one.crashed and one.handle in listed]:
                page.crashed = True
                page.end_all("the page crashed")
                page.emit("crash", page)
        for target in [one for one in self._all if one not in listed]:
            self.pages.pop(target, None)
            self._all.pop(target).leave()
        if not self._is_creating:
            self._adopt_new(lambda target: self._adopt(target, is_ours=False))

    def _adopt_new(self, adopt: Callable[[str], object]) -> None:
        listed = self.connection.listed.values()
        if new := [one.target for one in listed if one.kind == "WebPage" and one.target not in self._all]:
            for target in new:
                adopt(target)
                self.connection.attach(target)
            self.connection.send("Automation.getBrowsingContexts", {}, None, self._match_contexts)

    def _adopt(self, target: str, *, is_ours: bool) -> None:
        guess = (next(iter(self.pages.values())), "?") if self.pages and self.launched else (None, "")
        opener, url = (None, "") if is_ours else self.opening or guess
        page = self.pages[target] = self._all[target] = WebKitPage(self, target)
        self.opening = None
        if len(self.pages) > 1:
            self.changes.reuse.forbid("there was a second window")
            if opener or is_ours:
                self.changes.popups.append(page)
        page.opened(opener, awaits_url=url.partition(":")[0] not in ("", "about", "javascript"))

    def _match_contexts(self, found: Wire) -> None:
        """The two protocols name a window differently. In doubt, each says its name in its console."""
        pages = [one for one in self._all.values() if not one.tab.context]
        taken = {one.tab.context for one in self._all.values()}
        contexts = [one["handle"] for one in found["contexts"] if one["handle"] not in taken]
        if len(pages) == len(contexts) == 1:
            pages[0].tab.context, pages[0].tab.is_known = contexts[0], True
            return
        asked = []
        for context in contexts:
            line = json.dumps(f"{self.token}/{context}")
            call = {"browsingContextHandle": context, "function": _NAME_YOURSELF, "arguments": [line]}
            asked.append(self.connection.send("Automation.evaluateJavaScriptFunction", call))

        def conclude(_: object) -> None:
            for page in pages if all(one.done for one in asked) else ():
                page.tab.is_known = True

        for reply in asked:
            reply.after(conclude)
        conclude(None)

    def windows(self) -> list[WindowInfo]:
        with self.connection.changed:
            listed = self.connection.listed
            return [
                WindowInfo(target, listed[target].title, page.main.url or listed[target].url)
                for target, page in self.pages.items()
            ]

    def open(self, handle: str) -> WebKitPage:
        if not (page := self._all.get(handle)):
            self.check_process()
            raise Interrupted("the window was closed")
        if not page.wait(
            lambda: (page.is_set_up and page.tab.is_known) or page.test.modals.blocking,
            page.test.navigation_timeout,
        ):
            raise UiTimeout("The window is not responding. It may be busy, or blocked by an earlier dialog.")
        return page

    def create(self, private: Changes | None = None) -> WebKitPage:
        """Open a window. The first call gives the one that the browser started with."""
        if not self.launched:
            raise unsupported("opening a tab in an app")
        connection, before = self.connection, set(self._all)

        def adopt(target: str) -> None:
            if private:
                self._own = self._all[target] = WebKitPage(self, target, private)
            else:
                self._adopt(target, is_ours=True)

        def has_opened() -> bool:
            self._adopt_new(adopt)
            return bool(self._all.keys() - before or connection.closed)

        self._is_creating = True
        try:
            connection.call("Automation.createBrowsingContext", {"presentationHint": "Window"})
            connection.wait(has_opened, 30)
        finally:
            self._is_creating = False
        return self.open(min(self._all.keys() - before, default=""))

    def new_tab(self) -> Page:
        self.fit(page := self.create())
        return page

    def _visit(self, url: str) -> Window:
        if not (page := self._own):
            (private := Changes(self.changes.test.placeholder(), launched=True)).answers_blank = True
            page = self.create(private)
        page.load_blank(url, self.changes.test.navigation_timeout)
        return page, page.tab

    def popups(self) -> Sequence[Page]:
        return self.changes.popups

    def version(self) -> str:
        return self.connection.version

    def hand_over(self, changes: Changes) -> None:
        """From now on, everything that happens belongs to this test, and its settings apply."""
        with self.connection.changed:
            changes.test.modals.open += self.changes.test.modals.open
            self.changes = changes
            for page in (one for one in self.pages.values() if one.is_set_up):
                page.sync()

    def _apply(self) -> None:
        self.changes.test.modals.check_none_blocking()
        for page in list(self.pages.values()):
            with suppress(Interrupted):
                for reply in self.open(page.handle).sync():
                    page.finish(reply)

    @contextmanager
    def limited_to(self, page: Page) -> Iterator[None]:
        self._only = page
        try:
            yield
        finally:
            self._only = None

    def fit(self, page: WebKitPage) -> None:
        """Give it the viewport that the test wants."""
        if size := self.changes.viewport(page):
            page.resize(*size)

    def restore_sizes(self) -> None:
        """An app's windows outlive the test."""
        for page in list(self.pages.values()):
            with suppress(UiError):
                page.restore_size()

    def set_viewport(self, width: int, height: int) -> None:
        self.changes.viewports[self._only] = width, height
        self._apply()
        for page in list(self.pages.values()):
            self.fit(page)

    def set_media(self, features: Mapping[str, str], type: str | None) -> None:
        check_media(features)
        self.changes.media.setdefault(self._only, {}).update(
            features, **({} if type is None else {"type": type})
        )
        self._apply()

    def set_extra_headers(self, headers: Mapping[str, str]) -> None:
        self.changes.headers[self._only] = headers
        self._apply()

    def intercept_requests(self) -> None:
        self.changes.intercepts = True
        self._apply()

    def add_init_script(self, source: str, *, name: str = "", page: Page | None = None) -> Callable[[], None]:
        key, scripts = f"{name} of {page and page.handle}" if name else object(), self.changes.scripts
        pages = [one for one in self.pages.values() if page in (None, one)]
        if not name and pages:  # they become one script, which a mistake in any of them would stop
            parsed = pages[0].finish(pages[0].tab.send("Runtime.parse", {"source": source})).result
            if parsed["result"] != "none":
                source = f"throw new SyntaxError({json.dumps(parsed.get('message', ''))})"
        scripts[key] = page, source
        self._apply()
        for one in pages if name else ():
            for world in filter(None, (frame.own for frame in one.tree)):
                with suppress(Interrupted):
                    one.finish(world.evaluate(source))

        def remove() -> None:
            scripts.pop(key, None)
            self._apply()

        return remove

    def intercept_file_choosers(self) -> Sequence[FileInput | None]:
        self.add_init_script("__tiercelChannel.holdChoosers(true)", name="choosers")
        if not self.launched:
            self.changes.test.cleanups.callback(self._release_choosers)
        return self.changes.file_inputs

    def _release_choosers(self) -> None:
        for world in (frame.own for page in self.pages.values() for frame in page.frames()):
            if world:
                world.run("() => __tiercelChannel.holdChoosers(false)")
