"""Keeps `js/main/tauri.js` in every window for one test, and knows what it may have missed."""

import secrets
from contextlib import suppress

from tiercel.core.errors import Unproven
from tiercel.core.text import shorten
from tiercel.core.waiting import Deadline, show_duration
from tiercel.ui.backend.browser import Target
from tiercel.ui.backend.frames import World
from tiercel.ui.backend.page import Page
from tiercel.ui.errors import Interrupted, UiError, UiTimeout
from tiercel.ui.js import Json, bundles
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.tauri import plugin_dialogs
from tiercel.ui.tauri.calls import KEPT, IpcCall, IpcLog

__tracebackhide__ = True

_STOP = "() => globalThis.__tiercelTauri?.configure(null)"
_LONGEST_STOP = 2.0
_LONGEST_STUB = 1.0
"""How long the end of a test waits for a stub's function, which may be blocked on purpose."""


class IpcWatch:
    """One test's view of the app's IPC."""

    def __init__(self, target: Target, test: CurrentTest) -> None:
        self._target, self._test, self._name = target, test, secrets.token_hex(8)
        self.log = IpcLog(test, self._unstubbed)
        self.dialogs = list(plugin_dialogs.COMMANDS)
        """The commands that become modals."""
        self.taken: set[IpcCall] = set()
        """The calls that a wait has already returned."""
        self.joined_late: list[str] = []
        """The URLs of documents that started during the test, and ran before our script was in them."""
        self._first: dict[Page, str] = {}
        """The same for documents from before the test, while they last."""
        self._passed_stubs: list[str] = []
        self._documents: dict[Page, str] = {}
        self._has_begun = False

    def begin(self) -> None:
        """Start recording. A dialog that blocks the page leaves it to a later `refresh`."""
        with suppress(UiError):
            self.update()
        self._has_begun = True

    def _script(self) -> str:
        stubbed = [one.command for one in self.log.stubs]
        return bundles.script("main/tauri.js", test=self._name, stubbed=stubbed, dialogs=self.dialogs)

    def update(self) -> str:
        """Tell present and later documents which calls to hold. Returns as `refresh` does."""
        self._target.page()
        with suppress(Unproven):  # without init scripts, each new document is joined late
            self._target.browser.add_init_script(self._script(), name="tauri")
        return self.refresh()

    def refresh(self) -> str:
        """Hear all that every window has to report. Returns why calls cannot be seen, if they cannot."""
        check = f"() => {{\n{self._script()}\nreturn __tiercelTauri.problem();\n}}"
        main, browser = self._target.page(), self._target.browser
        problems = [self._ask(main, check)]
        for window in browser.windows():
            if window.handle != main.handle:
                with suppress(Interrupted):  # it has closed
                    problems.append(self._ask(browser.open(window.handle), check))
        self._test.modals.forget(lambda one: isinstance(one.owner, IpcCall) and one.page.is_gone)
        return next(filter(None, problems), "")

    def _ask(self, page: Page, check: str) -> str:
        seconds = self._test.navigation_timeout
        for _ in Deadline(seconds).attempts():
            try:
                if world := page.main.own:
                    problem = str(page.finish(world.run(check)).value())
                    return "" if page.main.is_blank else problem
                page.wait(lambda: page.main.own, seconds)
            except Interrupted:
                if page.is_gone:
                    raise
        raise UiTimeout(f"The window at {page.main.url} did not settle within {show_duration(seconds)}.")

    def receive(self, message: Json, page: Page, world: World) -> None:
        """Takes the reports of the script."""
        if message["event"] != "document":
            return self.log.receive(message, page, world)
        if not message["isMain"]:
            return None
        if self._documents.get(page, message["document"]) != message["document"]:
            self._first.pop(page, None)
            self._test.modals.forget(lambda one: isinstance(one.owner, IpcCall) and one.page is page)
        self._documents[page], url = message["document"], shorten(message["url"], 200)
        if not message["isLate"] or url == "about:blank":
            return None
        if self._has_begun:
            self.joined_late.append(url)
            self._passed_stubs += [url] * bool(self.log.stubs)
        else:
            self._first[page] = url
        return None

    def _unstubbed(self, call: IpcCall) -> None:
        if call.command in self.dialogs and (modal := plugin_dialogs.as_modal(call)):
            call.stubbed = True
            self._test.modals.opened(modal)
        else:
            call._reply(None)

    def require_sight(self, problem: str) -> None:
        """Takes what `refresh` or `update` returned."""
        if problem:
            raise Unproven(f"This target cannot observe or stub Tauri's IPC calls: {problem}.")

    def require_whole_record(self) -> None:
        """Raise unless every call is in the log."""
        self.require_sight(self.refresh())
        if self.log.count > KEPT:
            why = f"only the latest {KEPT} are kept. Call"
        elif self.joined_late:
            why = f"{self.joined_late[0]} started before Tiercel could watch it. Call"
        elif self._first:
            url = next(iter(self._first.values()))
            why = f"{url} had started before Tiercel attached. Call ui.reload() to see it start, or"
        else:
            return
        raise Unproven(
            f"The record of IPC calls may be incomplete: {why} ui.ipc.clear() to record from now on."
        )

    def clear(self) -> None:
        """Forget the calls so far, and so also those that were missed."""
        self.require_sight(self.refresh())
        with self._target.page().lock:
            self.log.calls.clear()
            self.log.count, self._first = 0, {}
            self.joined_late, self._passed_stubs = [], []

    def end(self) -> None:
        """Remove the stubs from the documents, which outlive the test."""
        test, pages = self._test, [one for one in self._target.pages() if not one.is_gone]
        if self.log.stubs and pages:
            with suppress(UiError):
                self.refresh()
        if self._passed_stubs:
            why = f"{self._passed_stubs[0]} started before the IPC stubs were in it"
            fix = "Once it is open, call ui.ipc.clear() and reload it."
            test.routes.errors.append(Unproven(f"Real commands may have run: {why}. {fix}"))
        grace = Deadline(_LONGEST_STUB)
        for thread in self.log.running:
            thread.join(grace.remaining)
        for page in pages:
            with page.lock:
                own = [one for one in test.modals.open if isinstance(one.owner, IpcCall) and one.page is page]
                replies = test.modals.dismiss(own) if own else []
                replies += [frame.own.run(_STOP) for frame in page.frames() if frame.own]
            with suppress(UiError):
                page.wait(lambda: all(one.done for one in replies), _LONGEST_STOP)  # noqa: B023
