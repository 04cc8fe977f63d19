"""One connection's windows, and the settings that apply to all of them."""

from collections.abc import Callable, Mapping, Sequence
from typing import cast

from msgspec.structs import replace

from tiercel.core.errors import Unproven
from tiercel.process import scratch
from tiercel.ui.backend.browser import Browser, FileInput
from tiercel.ui.backend.page import Page
from tiercel.ui.backend.windows import WindowInfo
from tiercel.ui.cdp import Wire
from tiercel.ui.cdp.changes import DOCUMENTS, EVERYTHING, Changes, Override, media, viewport
from tiercel.ui.cdp.connection import Connection
from tiercel.ui.cdp.page import AUTO_ATTACH, CdpPage
from tiercel.ui.cdp.session import Session
from tiercel.ui.cdp.transport import Transport
from tiercel.ui.errors import Interrupted, ProtocolError, UiTimeout
from tiercel.ui.state.downloads import Download

__tracebackhide__ = True

_WINDOWS = ("page", "webview", "app")
_NO_VIEWPORT = Override("Emulation.clearDeviceMetricsOverride", {})


def _switch(method: str, name: str, on: object, off: object, kinds: tuple[str, ...] = EVERYTHING) -> Override:
    return Override(method, {name: on}, kinds, Override(method, {name: off}, kinds))


class CdpBrowser(Browser):
    """The browser target. `check_process` raises if the connection ended because a process died."""

    def __init__(
        self, transport: Transport, changes: Changes, check_process: Callable[[], None], *, launched: bool
    ) -> None:
        self.changes, self.launched, self.check_process = changes, launched, check_process
        self.context: str | None = None
        """In a launched browser, the context whose windows are the test's."""
        self.pages: dict[str, CdpPage] = {}
        self.replaces_dialogs = False
        self._sessions: dict[str, Session] = {}
        self.connection = Connection(transport, self._handle)
        self.connection.start()

    def set_up(self, seconds: float) -> None:
        """Start following windows, and find out whether the protocol can answer dialogs."""
        if self.launched:
            self.connection.call("Target.setAutoAttach", AUTO_ATTACH, seconds)
            return
        self.connection.call("Target.setDiscoverTargets", {"discover": True}, seconds)
        # Only a full browser has contexts. An embedded one leaves dialogs to its app, out of our reach.
        try:
            probe = self.connection.call("Target.createBrowserContext", {"disposeOnDetach": True})
            self.connection.call("Target.disposeBrowserContext", probe)
        except ProtocolError:
            self.replaces_dialogs = True

    @property
    def in_context(self) -> Wire:
        """The parameter that limits a browser-wide command to the test's context."""
        return {"browserContextId": self.context} if self.context else {}

    def windows(self) -> list[WindowInfo]:
        return [
            WindowInfo(target["targetId"], target["title"], target["url"])
            for target in self.connection.call("Target.getTargets")["targetInfos"]
            if target["type"] in _WINDOWS
            and not target["url"].startswith("devtools:")
            and self.context in (None, target.get("browserContextId"))
        ]

    def open(self, handle: str, *, reload: bool = False) -> CdpPage:
        """A window that has crashed responds only after a `reload`."""
        if not self.launched and handle not in self.pages:
            self.connection.call("Target.attachToTarget", {"targetId": handle, "flatten": True})
        seconds = self.changes.test.navigation_timeout
        self.connection.wait(lambda: handle in self.pages or self.connection.closed, seconds)
        if not (page := self.pages.get(handle)):
            self.check_process()
            raise Interrupted("the window was closed")
        if reload:
            page.session.call("Page.reload")  # it fails the commands that were waiting for the dead process
            page.ready = page.set_up(page.session)
        if not page.wait(lambda: page.ready.done or page.test.modals.blocking, seconds):
            raise UiTimeout("The window is not responding. It may be busy, or blocked by an earlier dialog.")
        return page

    def new_page(self) -> CdpPage:
        """Open a blank page in the test's context."""
        created = self.connection.call("Target.createTarget", {"url": "about:blank", **self.in_context})
        return self.open(created["targetId"])

    def new_tab(self) -> Page:
        try:
            self.changes.popups.append(page := self.new_page())
        except ProtocolError as error:
            raise Unproven(f"This target cannot open a tab ({error}).") from None
        return page

    def popups(self) -> Sequence[Page]:
        return self.changes.popups

    def set_viewport(self, width: int, height: int) -> None:
        self._emulate("viewport", viewport(width, height), _NO_VIEWPORT)

    def set_media(self, color_scheme: str | None, reduced_motion: str | None, type: str | None) -> None:
        earlier = self.changes.overrides.get("media")
        self._emulate("media", media(color_scheme, reduced_motion, type, earlier), media(None))

    def _emulate(self, key: str, override: Override, default: Override) -> None:
        earlier = self.changes.overrides.get(key, default)
        self._override(key, replace(override, undo=earlier.undo or earlier))

    def grant_permissions(self, names: Sequence[str], origin: str | None) -> None:
        self.changes.reuse.forbid("it granted a permission")
        if not self.launched:
            self.changes.test.cleanups.callback(self.connection.send, "Browser.resetPermissions")
        grant = {"setting": "granted", **self.in_context, **({"origin": origin} if origin else {})}
        for name in names:
            try:
                self.connection.call("Browser.setPermission", {"permission": {"name": name}, **grant})
            except ProtocolError as error:
                if "PermissionDescriptor" in str(error):
                    raise ValueError(f'"{name}" is not a permission that this browser knows.') from None
                raise Unproven(f'This target cannot grant the permission "{name}" ({error}).') from None

    def add_init_script(self, source: str, *, name: str = "") -> None:
        script = {"source": source, "runImmediately": bool(name)}
        key = name or f"script {len(self.changes.overrides)}"
        self._override(key, Override("Page.addScriptToEvaluateOnNewDocument", script, DOCUMENTS))

    def set_extra_headers(self, headers: Mapping[str, str]) -> None:
        self._override("headers", _switch("Network.setExtraHTTPHeaders", "headers", headers, {}))

    def intercept_requests(self) -> None:
        # A response from the cache is never intercepted.
        self._override("cache", _switch("Network.setCacheDisabled", "cacheDisabled", True, False))
        patterns, undo = {"patterns": [{"urlPattern": "*"}]}, Override("Fetch.disable", {}, EVERYTHING)
        self._override("intercept", Override("Fetch.enable", patterns, EVERYTHING, undo))

    def intercept_file_choosers(self) -> Sequence[FileInput | None]:
        switch = _switch("Page.setInterceptFileChooserDialog", "enabled", True, False, DOCUMENTS)
        self._override("choosers", switch)
        return self.changes.file_inputs

    def accept_downloads(self) -> Sequence[Download]:
        changes, method = self.changes, "Browser.setDownloadBehavior"
        if not changes.download_folder:
            changes.test.cleanups.callback(scratch.remove, folder := scratch.new_folder())
            behavior = {"behavior": "allowAndName", "downloadPath": str(folder), "eventsEnabled": True}
            try:
                self.connection.call(method, {**behavior, **self.in_context})
            except ProtocolError as error:
                hint = "Check the file where the app saves it."
                raise Unproven(f"This target cannot capture downloads ({error}). {hint}") from None
            changes.download_folder = folder
            changes.reuse.forbid("it expected a download")
            if not self.launched:
                changes.test.cleanups.callback(self.connection.send, method, {"behavior": "default"})
        return changes.downloads

    def _override(self, key: str, override: Override) -> None:
        self.changes.test.modals.check_none_blocking()
        with self.connection.changed:
            self.changes.overrides[key] = override
            self.changes.changed.add(key)
            replies = [(session, override.apply(session, key)) for session in self._sessions.values()]
        for session, reply in replies:
            try:
                if reply and session.kind in DOCUMENTS:
                    session.page.finish(reply)
            except Interrupted:  # its replacement gets the override when it is set up
                continue
            except ProtocolError as error:
                if "wasn't found" in str(error) or "not supported" in str(error).lower():
                    raise Unproven(f"This target cannot do that ({error}).") from None
                raise

    def undo(self, undos: Mapping[str, Override] | None) -> None:
        """Send these commands to every session, without waiting."""
        for session in list(self._sessions.values()):
            for key, undo in (undos or {}).items():
                undo.apply(session, key)

    def hand_over(self, changes: Changes) -> None:
        """From now on, everything that happens belongs to this test."""
        with self.connection.changed:
            changes.test.modals.open += self.changes.test.modals.open
            self.changes = changes

    def forget_pages(self) -> None:
        """Treat every page as closed."""
        with self.connection.changed:
            for session in list(self._sessions):
                self._detached(session)

    def _handle(self, id: str | None, method: str, params: Wire) -> None:
        if method == "Target.attachedToTarget":
            self._attached(id, params["targetInfo"], params["sessionId"])
        elif method == "Target.detachedFromTarget":
            self._detached(params["sessionId"])
        elif id:
            if session := self._sessions.get(id):
                cast(CdpPage, session.page).handle_event(session, method, params)
        elif method == "Target.targetCreated":
            info = params["targetInfo"]
            if info["type"] == "page" and info.get("openerId") in self.pages:
                self.connection.send("Target.attachToTarget", {"targetId": info["targetId"], "flatten": True})
        elif method == "Browser.downloadWillBegin":
            self.changes.reuse.forbid("there was a download")
            if folder := self.changes.download_folder:
                download = Download(params["url"], params["suggestedFilename"], folder / params["guid"])
                self.changes.downloads.append(download)
                for page in self.pages.values():
                    page.claim(download, params["frameId"])
        elif method == "Browser.downloadProgress" and params["state"] != "inProgress":
            for download in (one for one in self.changes.downloads if one._file.name == params["guid"]):
                download.succeeded = params["state"] == "completed"

    def _attached(self, parent_id: str | None, target: Wire, id: str) -> None:
        kind, ours = target["type"], not self.launched or target.get("browserContextId") == self.context
        if kind == "browser":
            return
        if ours and kind not in ("page", "browser_ui"):
            self.changes.reuse.forbid(f"the page had a separate {kind}")
        if (parent := self._sessions.get(parent_id or "")) and kind in ("iframe", "worker", "service_worker"):
            self._sessions[id] = Session(parent.page, self.connection, id, kind)
            cast(CdpPage, parent.page).set_up(self._sessions[id])
        elif ours and not parent_id and kind in _WINDOWS and target["targetId"] not in self.pages:
            page = self.pages[target["targetId"]] = CdpPage(self, target["targetId"], id)
            self._sessions[id] = page.session
            page.announce(self.pages.get(target.get("openerId", "")))
            if len(self.pages) > 1:
                self.changes.reuse.forbid("there was a second window")
            if target.get("openerId"):
                self.changes.popups.append(page)
        else:
            self.connection.send("Runtime.runIfWaitingForDebugger", {}, id)
            self.connection.send("Target.detachFromTarget", {"sessionId": id}, parent_id)
            self.connection.abandon(id, "it is not ours")

    def _detached(self, id: str) -> None:
        if session := self._sessions.pop(id, None):
            page = cast(CdpPage, session.page)
            page.leave(session)
            if session is page.session:
                del self.pages[page.handle]
                for other in [one for one in self._sessions.values() if one.page is page]:
                    self._detached(other.id)
