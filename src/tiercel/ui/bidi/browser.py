"""One user context's windows, and the settings that apply to all of them."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import asdict

from tiercel.config.ui import Geolocation
from tiercel.core.errors import UsageError
from tiercel.process import scratch
from tiercel.ui.backend.browser import Browser, FileInput
from tiercel.ui.backend.page import Page
from tiercel.ui.backend.windows import WindowInfo
from tiercel.ui.bidi import changes as settings
from tiercel.ui.bidi.changes import Changes
from tiercel.ui.bidi.connection import Reply
from tiercel.ui.bidi.documents import BidiFrame
from tiercel.ui.bidi.gate import Gate
from tiercel.ui.bidi.network import BidiRequest, entries
from tiercel.ui.bidi.page import BidiPage
from tiercel.ui.bidi.session import Session
from tiercel.ui.errors import Interrupted, ProtocolError, UiTimeout
from tiercel.ui.state.downloads import Download
from tiercel.ui.wire import Wire

__tracebackhide__ = True

_LARGEST_BODY = 100_000_000
_LONGEST_TITLE = 1.0


class BidiBrowser(Browser):
    """A user context: Firefox's container of cookies, storage and caches, with a process of its own."""

    def __init__(self, session: Session, changes: Changes) -> None:
        self.session, self.changes, self._send = session, changes, session.connection.send
        self.pages: dict[str, BidiPage] = {}
        self._only: Page | None = None
        self._gate, self._collector = Gate(self), ""
        context = {"acceptInsecureCerts": True} if changes.test.settings.ignore_https_errors else {}
        self.id: str = session.connection.call("browser.createUserContext", context)["userContext"]
        session.contexts[self.id] = self

    def start(self, beside: str) -> BidiPage:
        """Apply the settings, and open the first tab, in the window of that one."""
        commands, properties, _ = self.changes.configured
        bodies = {"dataTypes": ["request", "response"], "maxEncodedDataSize": _LARGEST_BODY}
        collecting = self._apply("network.addDataCollector", bodies)
        try:
            self.session.finish(collecting, *(self._apply(*command) for command in commands.items()))
        except ProtocolError as error:
            if "valid timezone" not in str(error):
                raise
            name, example = self.changes.test.settings.timezone_id, 'Use a name such as "Europe/Berlin".'
            raise UsageError(f'timezone_id: "{name}" is not a time zone. {example}') from None
        self._collector = collecting.result["collector"]
        page = self._create({"type": "tab", "referenceContext": beside})
        if properties:
            self.session.ask("emulate", [page.handle], properties, False)
        return page

    def hand_over(self, changes: Changes) -> None:
        """From now on, everything that happens belongs to this test."""
        with self.session.connection.changed:
            self.changes = changes

    def prepare(self) -> None:
        """Start checking certificates, if the test has services with their own."""
        test = self.changes.test
        if test.has_trusted_services and not test.settings.ignore_https_errors:
            self._gate.close("https")

    def undo(self) -> list[Reply]:
        """Take back what the test has added to the session."""
        undos, self.changes.undos = self.changes.undos, {}
        return [self._send(*command) for command in undos.values()]

    def dispose(self) -> None:
        """Close the windows, and delete all that the context has stored."""
        self.undo()
        with self.session.connection.changed:
            del self.session.contexts[self.id]
            for page in self.pages.values():
                page.leave()
            self.pages.clear()
        self._send("network.removeDataCollector", {"collector": self._collector})
        self._send("browser.removeUserContext", {"userContext": self.id})

    def _create(self, place: Wire) -> BidiPage:
        created = self.session.connection.call("browsingContext.create", {**place, "userContext": self.id})
        return self.open(created["context"])

    def windows(self) -> list[WindowInfo]:
        pages = list(self.pages.values())
        asked = [
            world.run("() => document.title") if (world := page.main.isolated) else None for page in pages
        ]
        self.session.connection.wait(lambda: all(one.done for one in asked if one), _LONGEST_TITLE)
        titles = [(one.value() if one else None) or "" for one in asked]
        return [
            WindowInfo(page.handle, title, page.main.url) for page, title in zip(pages, titles, strict=True)
        ]

    def open(self, handle: str) -> BidiPage:
        if not (page := self.pages.get(handle)):
            self.session.check_process()
            raise Interrupted("the window was closed")
        if not page.wait(
            lambda: page.main.isolated or page.test.modals.blocking, page.test.navigation_timeout
        ):
            raise UiTimeout("The window is not responding. It may be busy, or blocked by an earlier dialog.")
        return page

    def new_tab(self) -> Page:
        """It gets a window, because a tab would hide the others."""
        self.changes.popups.append(page := self._create({"type": "window"}))
        return page

    def popups(self) -> Sequence[Page]:
        return self.changes.popups

    def version(self) -> str:
        return self.session.version

    @contextmanager
    def limited_to(self, page: Page) -> Iterator[None]:
        self._only = page
        try:
            yield
        finally:
            self._only = None

    def _apply(self, method: str, params: Wire, page: Page | None = None) -> Reply:
        scope = {"contexts": [page.handle]} if page else {"userContexts": [self.id]}
        if page and method == "browsingContext.setViewport":
            return self._send(method, {**params, "context": page.handle})
        return self._send(method, {**params, **scope})

    def _finish(self, reply: Reply) -> Wire:
        """A dialog may open, and hold it up."""
        return next(iter(self.pages.values())).finish(reply).result

    def _emulate(self, method: str, params: Wire) -> None:
        self.changes.test.modals.check_none_blocking()
        self.changes.reuse.forbid("it changed a setting")
        self._finish(self._apply(method, params, self._only))

    def set_viewport(self, width: int, height: int) -> None:
        for command in settings.viewport(self.changes.test.settings, width, height):
            self._emulate(*command)

    def set_media(self, features: Mapping[str, str], type: str | None) -> None:
        self.changes.reuse.forbid("it changed a setting")
        tabs = [self._only.handle] if self._only else [*self.pages]
        self.session.ask("emulate", tabs, settings.media(features, type), bool(self._only))

    def set_geolocation(self, position: Geolocation | None) -> None:
        """Without an override, our Firefox has no source for one."""
        self._emulate("emulation.setGeolocationOverride", {"coordinates": position and asdict(position)})

    def set_offline(self, offline: bool) -> None:
        self._emulate(*settings.offline(offline))
        self.changes.test.traffic.is_offline = offline

    def set_extra_headers(self, headers: Mapping[str, str]) -> None:
        self.changes.has_headers |= bool(headers)
        self.changes.check_routes()
        self._emulate("network.setExtraHeaders", {"headers": entries(headers)})

    def grant_permissions(self, names: Sequence[str], origin: str | None) -> None:
        self._gate.grant(names, origin)

    def clear_permissions(self) -> None:
        self._gate.revoke()

    def add_init_script(self, source: str, *, name: str = "", page: Page | None = None) -> Callable[[], None]:
        self.changes.test.modals.check_none_blocking()
        undos, key = self.changes.undos, (name or object(), page)
        function = f"() => void (0, eval)({json.dumps(source)})"

        def remove() -> None:
            if undo := undos.pop(key, None):
                self._finish(self._send(*undo))

        remove()
        added = self._finish(self._apply("script.addPreloadScript", {"functionDeclaration": function}, page))
        undos[key] = "script.removePreloadScript", added
        for one in [one for one in self.pages.values() if name and page in (None, one)]:
            for reply in [frame.own.run(function) for frame in one.frames() if frame.own]:
                with suppress(Interrupted):  # its successor runs the script as it starts
                    one.finish(reply)
        return remove

    def intercept_requests(self) -> None:
        self._gate.close()
        self.changes.has_routes = True
        self.changes.check_routes()
        self._finish(self._bypass_cache([*self.pages]))

    def _bypass_cache(self, tabs: list[str]) -> Reply:
        """A response from the cache is never intercepted."""
        method, first = "network.setCacheBehavior", [*self.pages][:1]
        self.changes.undos[method] = method, {"cacheBehavior": "default", "contexts": first}
        return self._send(method, {"cacheBehavior": "bypass", "contexts": tabs})

    def intercept_file_choosers(self) -> Sequence[FileInput | None]:
        return self.changes.file_inputs

    def accept_downloads(self) -> Sequence[Download]:
        changes = self.changes
        if not changes.accepts_downloads:
            changes.test.cleanups.callback(scratch.remove, folder := scratch.new_folder())
            behavior = {"downloadBehavior": {"type": "allowed", "destinationFolder": str(folder)}}
            self._emulate("browser.setDownloadBehavior", behavior)
            changes.accepts_downloads = True
        return changes.downloads

    def adopt(self, created: Wire) -> None:
        """Start following a new window."""
        changes, opener = self.changes, self.pages.get(created.get("originalOpener") or "")
        page = self.pages[created["context"]] = BidiPage(self, created["context"])
        page.main.url = "about:blank"
        if len(self.pages) > 1:
            changes.reuse.forbid("there was a second window")
        if changes.has_routes:
            self._bypass_cache([page.handle])
        if opener:
            changes.popups.append(page)
        page.opened(opener, awaits_url=bool(opener) and not changes.opens_blank)
        self.session.follow(page.handle, page.handle_event)
        if (
            opener and changes.opens_blank
        ):  # its scripts ran before it had an id, so their greetings were lost
            self.session.boot(page.handle)
        changes.opens_blank = False

    def handle(self, page: BidiPage, frame: BidiFrame, event: str, params: Wire) -> None:
        """Apply an event that concerns the whole context."""
        changes = self.changes
        if event == "contextDestroyed":
            self.pages.pop(page.handle).leave()
        elif event == "downloadWillBegin":
            changes.reuse.forbid("there was a download")
            if changes.accepts_downloads:
                changes.downloads.append(
                    download := Download(params["url"], params["suggestedFilename"], Path())
                )
                page.claim(download, frame.id)
        elif event == "downloadEnd":
            running = (one for one in changes.downloads if one.succeeded is None and one.url == params["url"])
            if ended := next(running, None):
                ended._file, ended.succeeded = (
                    Path(params.get("filepath", "")),
                    params["status"] == "complete",
                )

    def unblock(self, page: BidiPage, request: BidiRequest | None, params: Wire) -> None:
        """Deal with a request that an intercept has stopped."""
        self._gate.admit(request, params)
