"""One context's windows, and the settings that apply to all of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import cast

from msgspec.structs import replace

from tiercel.config.ui import Geolocation
from tiercel.core.errors import Unproven, UsageError
from tiercel.process import scratch
from tiercel.ui.backend.browser import Browser, DevToolsSession, FileInput
from tiercel.ui.backend.page import Page
from tiercel.ui.backend.windows import WindowInfo
from tiercel.ui.cdp import changes as overrides
from tiercel.ui.cdp.changes import DETACHED_WORKERS, DOCUMENTS, EVERYTHING, NO_SCRIPT, Changes, Override
from tiercel.ui.cdp.connection import Connection
from tiercel.ui.cdp.page import CdpPage
from tiercel.ui.cdp.session import Session
from tiercel.ui.cdp.trust import CheckedSession
from tiercel.ui.cdp.user_session import UserSession
from tiercel.ui.cdp.versions import check_version
from tiercel.ui.errors import Interrupted, ProtocolError, UiTimeout
from tiercel.ui.state.downloads import Download
from tiercel.ui.wire import Wire

__tracebackhide__ = True

_WINDOWS = ("page", "webview", "app")
_NO_VIEWPORT = Override("Emulation.clearDeviceMetricsOverride", {})


def _switch(method: str, name: str, on: object, off: object, kinds: tuple[str, ...] = EVERYTHING) -> Override:
    return Override(method, {name: on}, kinds, Override(method, {name: off}, kinds))


class CdpBrowser(Browser):
    """A context of a launched browser, or all of an app.

    `check_process` raises if the connection ended because a process died.
    """

    def __init__(
        self, connection: Connection, changes: Changes, check_process: Callable[[], None], *, launched: bool
    ) -> None:
        self.changes, self.launched, self.check_process = changes, launched, check_process
        self.context: str | None = None
        """In a launched browser, the context whose windows are the test's."""
        self.pages: dict[str, CdpPage] = {}
        self.replaces_dialogs = False
        self._sessions: dict[str, Session] = {}
        self._user_sessions: list[UserSession] = []
        self._creating = ""
        """The URL of the page that we are opening. The browser may report it without one."""
        self._only: Page | None = None
        self.connection = connection

    def follow_app(self, seconds: float) -> None:
        """Start following an app's windows, and find out whether the protocol can answer dialogs."""
        check_version(self.connection.call("Browser.getVersion", {}, seconds))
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
        self._creating = "about:blank"
        try:
            created = self.connection.call("Target.createTarget", {"url": self._creating, **self.in_context})
        finally:
            self._creating = ""
        return self.open(created["targetId"])

    def new_tab(self) -> Page:
        try:
            self.changes.popups.append(page := self.new_page())
        except ProtocolError as error:
            raise Unproven(f"This target cannot open a tab ({error}).") from None
        return page

    def popups(self) -> Sequence[Page]:
        return self.changes.popups

    def check_settings(self, page: CdpPage) -> None:
        """Only the browser knows its time zones, and setting a page up waits for no reply."""
        if zone := self.changes.configured.get("Emulation.setTimezoneOverride"):
            try:
                page.session.call(zone.method, zone.params)
            except ProtocolError as error:
                if "Invalid" in str(error):
                    name, example = page.test.settings.timezone_id, 'Use a name such as "Europe/Berlin".'
                    raise UsageError(f'timezone_id: "{name}" is not a time zone. {example}') from None

    @contextmanager
    def limited_to(self, page: Page) -> Iterator[None]:
        self._only = page
        try:
            yield
        finally:
            self._only = None

    def set_viewport(self, width: int, height: int) -> None:
        self._emulate("viewport", overrides.viewport(self.changes.test.settings, width, height), _NO_VIEWPORT)

    def set_media(self, features: Mapping[str, str], type: str | None) -> None:
        earlier = self.changes.overrides.get(self._key("media")) or self.changes.overrides.get("media")
        self._emulate("media", overrides.media(features, type, earlier), overrides.media({}))

    def set_geolocation(self, position: Geolocation | None) -> None:
        default = Override("Emulation.clearGeolocationOverride", {})
        self._emulate("geolocation", overrides.geolocation(position), default)

    def set_offline(self, offline: bool) -> None:
        self._emulate("offline", overrides.offline(offline), overrides.offline(False))
        self.changes.test.traffic.is_offline = offline

    def _emulate(self, key: str, override: Override, default: Override) -> None:
        undo = self.changes.configured.get(key, default)
        self._override(self._key(key), replace(override, undo=undo, only=self._only))

    def _key(self, key: str) -> str:
        return f"{key} of {self._only.handle}" if self._only else key

    def grant_permissions(self, names: Sequence[str], origin: str | None) -> None:
        if not self.changes.granted_permissions:
            self.changes.granted_permissions = True
            self.changes.test.cleanups.callback(
                self.connection.send, "Browser.resetPermissions", self.in_context
            )
        grant = {"setting": "granted", **self.in_context, **({"origin": origin} if origin else {})}
        for name in names:
            permission = {"name": "midi", "sysex": True} if name == "midi-sysex" else {"name": name}
            try:
                self.connection.call("Browser.setPermission", {"permission": permission, **grant})
            except ProtocolError as error:
                if "PermissionDescriptor" in str(error):
                    raise ValueError(f'"{name}" is not a permission that this browser knows.') from None
                raise Unproven(f'This target cannot grant the permission "{name}" ({error}).') from None

    def clear_permissions(self) -> None:
        self.connection.call("Browser.resetPermissions", self.in_context)

    def version(self) -> str:
        return str(self.connection.call("Browser.getVersion")["product"]).rpartition("/")[2]

    def devtools_session(self, page: Page, on_event: Callable[[str, Wire], object]) -> DevToolsSession:
        self.changes.sent_raw_commands = True
        self._user_sessions.append(session := UserSession(page, self.connection, on_event))
        session.attach()
        return session

    def add_init_script(self, source: str, *, name: str = "", page: Page | None = None) -> Callable[[], None]:
        script = {"source": source, "runImmediately": bool(name)}
        key = f"{name} of {page.handle}" if name and page else name or f"script {len(self.changes.overrides)}"
        method = "Page.addScriptToEvaluateOnNewDocument"
        self._override(key, Override(method, script, DOCUMENTS, NO_SCRIPT, page))
        return lambda: self._override(key, replace(NO_SCRIPT, undo=NO_SCRIPT))

    def set_extra_headers(self, headers: Mapping[str, str]) -> None:
        shared = self.changes.overrides.get("headers") if self._only else None
        merged = {**(shared.params["headers"] if shared else {}), **headers}
        self._emulate("headers", overrides.headers(merged), overrides.headers({}))

    def intercept_requests(self) -> None:
        # A response from the cache is never intercepted.
        self._override("cache", _switch("Network.setCacheDisabled", "cacheDisabled", True, False))
        pause = overrides.interception(self.changes.test.settings)
        self._emulate("intercept", pause, Override("Fetch.disable", {}, EVERYTHING))

    def intercept_file_choosers(self) -> Sequence[FileInput | None]:
        switch = _switch("Page.setInterceptFileChooserDialog", "enabled", True, False, DOCUMENTS)
        self._override("choosers", switch)
        return self.changes.file_inputs

    def accept_downloads(self) -> Sequence[Download]:
        changes, method = self.changes, "Browser.setDownloadBehavior"
        if not changes.download_folder:
            folder = scratch.new_folder(home=self.connection.shared_home)
            changes.test.cleanups.callback(scratch.remove, folder)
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

    def handle(self, id: str | None, method: str, params: Wire) -> None:
        """Apply an event, if it concerns this context."""
        if method == "Target.detachedFromTarget":
            self._detached(params["sessionId"])
        elif session := self._sessions.get(id or ""):
            if method == "Fetch.authRequired":
                self._authenticate(session, params)
            elif method == "Fetch.requestPaused" and isinstance(session, CheckedSession):
                session.paused[params["requestId"]] = params["request"]["url"]
            cast(CdpPage, session.page).handle_event(session, method, params)
        elif id:
            for one in (one for one in self._user_sessions if one.id == id):
                one.on_event(method, params)
        else:
            self._handle_own(method, params)

    def _handle_own(self, method: str, params: Wire) -> None:
        if method == "Target.targetCreated":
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

    def _authenticate(self, session: Session, asked: Wire) -> None:
        """Credentials are offered once for each request, so wrong ones end in the server's 401."""
        id, challenge = asked["requestId"], asked["authChallenge"]
        self.changes.reuse.forbid("a server asked for a password")
        answer = {"response": "CancelAuth"}
        known = challenge.get("source") != "Proxy" and self.changes.test.credentials_for(challenge["origin"])
        if known and id not in self.changes.challenged:
            self.changes.challenged.add(id)
            answer = {
                "response": "ProvideCredentials",
                "username": known[0],
                "password": known[1],
            }
        session.send("Fetch.continueWithAuth", {"requestId": id, "authChallengeResponse": answer})

    def adopt(self, parent_id: str | None, target: Wire, id: str) -> bool:
        """Set a new session up, if it is one of this context's."""
        kind, ours = target["type"], not self.launched or target.get("browserContextId") == self.context
        if ours and kind not in ("page", "browser_ui"):
            self.changes.reuse.forbid(f"the page had a separate {kind}")
        parent = self._sessions.get(parent_id or "")
        if self.launched and kind in DETACHED_WORKERS:  # a page's own session with one ends when it navigates
            parent = next(iter(self._sessions.values()), None) if ours and not parent_id else None
        if parent and kind in EVERYTHING and kind != "page":
            test = self.changes.test
            if self.launched and test.has_trusted_services and test.trusts and kind in DETACHED_WORKERS:
                (checked := CheckedSession(parent.page, self.connection, id, kind)).guard(test.trusts)
                self._sessions[id] = checked
            else:
                self._sessions[id] = Session(parent.page, self.connection, id, kind)
            cast(CdpPage, parent.page).set_up(self._sessions[id])
        elif ours and not parent_id and kind in _WINDOWS and target["targetId"] not in self.pages:
            page = self.pages[target["targetId"]] = CdpPage(self, target["targetId"], id)
            self._sessions[id] = page.session
            opener = self.pages.get(target.get("openerId", ""))
            has_url = self.changes.popup_has_url if opener else not (target["url"] or self._creating)
            page.opened(opener, awaits_url=self.launched and has_url)  # in an app, we may have missed it
            if len(self.pages) > 1:
                self.changes.reuse.forbid("there was a second window")
            if target.get("openerId"):
                self.changes.popups.append(page)
        else:
            return not parent_id and any(one.claim(target["targetId"], id) for one in self._user_sessions)
        return True

    def _detached(self, id: str) -> None:
        for ended in [one for one in self._user_sessions if one.id == id]:
            self._user_sessions.remove(ended)
            self.connection.abandon(id, "the session has ended")
        if session := self._sessions.pop(id, None):
            page = cast(CdpPage, session.page)
            page.leave(session)
            if session is page.session:
                del self.pages[page.handle]
                for other in [one for one in self._sessions.values() if one.page is page]:
                    self._detached(other.id)
