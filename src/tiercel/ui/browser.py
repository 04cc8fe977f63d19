"""The far end of a connection: its windows, and which of them we follow."""

import threading
from collections.abc import Callable, Iterator

from tiercel.ui import sources
from tiercel.ui.connection import Connection, Wire
from tiercel.ui.errors import CdpError, Interrupted, UiTimeout
from tiercel.ui.page import AUTO_ATTACH, Page
from tiercel.ui.transport import Transport
from tiercel.ui.visit import Visit

__tracebackhide__ = True

_WINDOWS = ("page", "webview", "app")


class Browser:
    """`check_process` raises if the connection ended because something died."""

    def __init__(
        self, transport: Transport, visit: Visit, check_process: Callable[[], None], *, launched: bool
    ) -> None:
        self.visit = visit
        self.launched = launched
        self.check_process = check_process
        self.context: str | None = None
        """In a launched browser, the context whose windows are the test's."""
        self.pages: dict[str, Page] = {}
        self.sessions: dict[str, Page] = {}
        self.stands_in_for_dialogs = False
        self.connection = Connection(transport, threading.Condition(), self._handle)
        self.connection.start()

    def greet(self, seconds: float) -> None:
        if self.launched:
            self.connection.call("Target.setAutoAttach", AUTO_ATTACH, seconds)
            return
        self.connection.call("Target.setDiscoverTargets", {"discover": True}, seconds)
        # Only a whole browser has contexts. An embedded one leaves dialogs to its app, beyond our reach.
        try:
            probe = self.connection.call("Target.createBrowserContext", {"disposeOnDetach": True})
            self.connection.call("Target.disposeBrowserContext", probe)
        except CdpError:
            self.stands_in_for_dialogs = True

    @property
    def in_context(self) -> Wire:
        """The parameter that keeps a command for the browser to the test's context."""
        return {"browserContextId": self.context} if self.context else {}

    def worlds(self) -> Iterator[Wire]:
        """What every document runs before its own scripts."""
        mark = sources.MARK if self.launched else None
        yield {"source": sources.script("world/index.js", mark=mark), "worldName": sources.WORLD}
        options = {"launched": self.launched, "standInDialogs": self.stands_in_for_dialogs}
        yield {"source": sources.script("main/index.js", bridge=self.visit.settings.bridge, **options)}

    def windows(self) -> list[Wire]:
        return [
            target
            for target in self.connection.call("Target.getTargets")["targetInfos"]
            if target["type"] in _WINDOWS
            and not target["url"].startswith("devtools:")
            and self.context in (None, target.get("browserContextId"))
        ]

    def open(self, target: str, *, reload: bool = False) -> Page:
        """Follow a window, if we don't yet. One that has crashed answers only after a `reload`."""
        if not self.launched and target not in self.pages:
            self.connection.call("Target.attachToTarget", {"targetId": target, "flatten": True})
        seconds = self.visit.navigation_timeout
        self.connection.wait(lambda: target in self.pages or self.connection.closed, seconds)
        if not (page := self.pages.get(target)):
            self.check_process()
            raise Interrupted("the window was closed")
        if reload:
            page.call("Page.reload")  # it fails the commands that were waiting for the dead process
            page.ready = page.join(page.session, "page")
        if not page.wait(lambda: page.ready.done or self.visit.modals.blocking, seconds):
            raise UiTimeout("The window does not answer. It may be busy, or held by a dialog from before.")
        return page

    def new_page(self) -> Page:
        created = self.connection.call("Target.createTarget", {"url": "about:blank", **self.in_context})
        return self.open(created["targetId"])

    def hand_over(self, visit: Visit) -> None:
        """From here on, what happens belongs to this visit."""
        with self.connection.changed:
            visit.modals.open += self.visit.modals.open
            self.visit = visit

    def forget_pages(self) -> None:
        with self.connection.changed:
            for session in list(self.sessions):
                self._detached(session)

    def _handle(self, session: str | None, method: str, params: Wire) -> None:
        if method == "Target.attachedToTarget":
            self._attached(self.sessions.get(session or ""), session, params)
        elif method == "Target.detachedFromTarget":
            self._detached(params["sessionId"])
        elif session:
            if page := self.sessions.get(session):
                page.handle(session, method, params)
        elif method == "Target.targetCreated":
            target = params["targetInfo"]
            if target["type"] == "page" and target.get("openerId") in self.pages:
                self.connection.send(
                    "Target.attachToTarget", {"targetId": target["targetId"], "flatten": True}
                )
        elif method.startswith("Browser.download"):
            self.visit.downloads.handle(self, method, params)

    def _attached(self, parent: Page | None, parent_session: str | None, params: Wire) -> None:
        target, session = params["targetInfo"], params["sessionId"]
        kind, ours = target["type"], not self.launched or target.get("browserContextId") == self.context
        if kind == "browser":
            return
        if ours and kind not in ("page", "browser_ui"):
            self.visit.footprint.spoil(f"the page had a separate {kind}")
        if parent and kind in ("iframe", "worker", "service_worker"):
            parent.join(session, kind)
        elif ours and not parent_session and kind in _WINDOWS and target["targetId"] not in self.pages:
            page = self.pages[target["targetId"]] = Page(self, target, session)
            if len(self.pages) > 1:
                self.visit.footprint.spoil("there was a second window")
            if target.get("openerId"):
                self.visit.opened.append(page)
        else:
            self.connection.send("Runtime.runIfWaitingForDebugger", {}, session)
            self.connection.send("Target.detachFromTarget", {"sessionId": session}, parent_session)
            self.connection.abandon(session, "it is not ours")

    def _detached(self, session: str) -> None:
        if page := self.sessions.pop(session, None):
            page.leave(session)
            if session == page.session:
                del self.pages[page.id]
                for other in list(page.sessions):
                    self._detached(other)
