"""One window of WebKitGTK: how it is set up, and what its inspector reports."""

import json
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Protocol

from tiercel.core.waiting import Deadline
from tiercel.ui.backend.browser import FileInput
from tiercel.ui.backend.page import Condition, Page
from tiercel.ui.js import Json
from tiercel.ui.state.console import Source
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.state.modals import Modal, OpenModal
from tiercel.ui.webdriver import scripts
from tiercel.ui.webdriver.documents import NAVIGATED, ChannelWorld, HeldElement
from tiercel.ui.webdriver.page import ChannelPage
from tiercel.ui.webdriver.webkit import console, dialogs
from tiercel.ui.webdriver.webkit.changes import BLANK_PATH, DEFAULTS, Changes, Commands
from tiercel.ui.webdriver.webkit.connection import WebKitConnection
from tiercel.ui.webdriver.webkit.cookies import CookieJar
from tiercel.ui.webdriver.webkit.frames import Frames, WebKitFrame
from tiercel.ui.webdriver.webkit.input import WebKitInput
from tiercel.ui.webdriver.webkit.network import Send
from tiercel.ui.webdriver.webkit.tab import Tab
from tiercel.ui.webdriver.webkit.traffic import PageTraffic
from tiercel.ui.webdriver.webkit.world import Answers, WebKitWorld
from tiercel.ui.wire import Wire
from tiercel.ui.wire.connection import Reply
from tiercel.ui.wire.page import ConnectedPage

__tracebackhide__ = True

_POLL = 0.05
_LOADS = {
    "loadEventFired": ("load", "complete"),
    "domContentEventFired": ("domcontentloaded", "interactive"),
}


class Owner(Protocol):
    """What a page needs from its browser."""

    connection: WebKitConnection
    changes: Changes
    jar: CookieJar
    launched: bool
    token: str
    check_process: Callable[[], None]
    opening: tuple[Page, str] | None


class _NextProcess(NamedTuple):
    """One that is loading the page's next document, as after a `Cross-Origin-Opener-Policy` header."""

    traffic: PageTraffic
    sent: Commands
    was_paused: bool
    """Whether it waited to be set up. A popup's may have started before we attached."""


class FollowedPage(ConnectedPage, ChannelPage):
    """`private` has the settings of a window that is ours, and not the test's."""

    main: WebKitFrame
    input: WebKitInput
    tree: Frames  # type: ignore[assignment]

    def __init__(self, browser: Owner, target: str, private: Changes | None = None) -> None:
        super().__init__(browser.connection, browser.check_process)
        self._browser, self._private, self.jar = browser, private, browser.jar
        self.handle, self.launched, self.tab = target, browser.launched, Tab(browser.connection, target)
        self.tree = Frames(self)
        self.main = self.tree.main
        self.input = WebKitInput(self, self.tab)
        self.traffic = self._traffic_of("")
        self._next: _NextProcess | None = None
        self.is_set_up = False
        self._answers, self._sent = Answers(), dict(DEFAULTS)
        self._contexts: dict[int, str] = {}
        """The id of each execution context's frame."""
        self._last_message: Wire = {}

    @property
    def changes(self) -> Changes:
        """What is wanted of it now."""
        return self._private or self._browser.changes

    @property
    def test(self) -> CurrentTest:
        return self.changes.test

    def _installer(self) -> str:
        settings, is_alone = self.test.settings, self.launched and self.test.settings.headless
        options = {"trace": settings.trace, "launched": self.launched, "announces_presses": is_alone}
        return scripts.installer(self._browser.token, settings.bridge, **options)

    def _traffic_of(self, inner: str) -> PageTraffic:
        return PageTraffic(self, self.tab, self.jar, lambda: self.changes, self._document_loading, inner)

    def sync(self) -> list[Reply]:
        """Send the settings that have changed, without waiting."""
        with self.lock:
            return self._sync(self.tab.send, self._sent)

    def _sync(self, send: Send, sent: Commands) -> list[Reply]:
        own = "\n".join(map(scripts.apart, self.changes.init_scripts(self)))
        source = (
            f"if (!location.pathname.endsWith({json.dumps(BLANK_PATH)})) {{\n{self._installer()}\n{own}\n}}"
        )
        wanted = self.changes.commands(self) | {"scripts": ("Page.setBootstrapScript", {"source": source})}
        changed = [one for key, one in wanted.items() if sent.get(key) != one]
        sent.update(wanted)
        return [send(*command) for command in changed]

    def _set_up(self, traffic: PageTraffic, sent: Commands, *, is_first: bool) -> None:
        send = traffic.send
        traffic.start()
        send("Page.enable")
        if is_first:
            send("Page.getResourceTree", {}, self._described)
        self._sync(send, sent)
        send("Runtime.enable", {}, self._install if is_first else None)
        for domain in ("Console", "Worker"):
            send(f"{domain}.enable")

    def _process_event(self, event: str, params: Wire) -> None:
        about, following = params.get("targetInfo", params), self._next
        if event == "targetCreated" and about.get("isProvisional"):
            self._drop_next()
            traffic = self._traffic_of(about["targetId"])
            self._next = following = _NextProcess(traffic, dict(DEFAULTS), about.get("isPaused", False))
            traffic.take_over(self.traffic, self.main.request if following.was_paused else None)
            self._set_up(traffic, following.sent, is_first=False)
            self.tab.control("resume", targetId=traffic.inner)
        elif event == "targetCreated" and not self.tab.inner:
            self.tab.inner, self.traffic = about["targetId"], self._traffic_of(about["targetId"])
            self.tab.control("setPauseOnStart", pauseOnStart=True)
            self._set_up(self.traffic, self._sent, is_first=True)
        elif event == "didCommitProvisionalTarget" and following and not following.was_paused:
            self._move_to(following)
        elif event == "targetDestroyed" and following and about["targetId"] == following.traffic.inner:
            self._drop_next()

    def _drop_next(self) -> None:
        if self._next:
            self._next.traffic.abandon()
            self._next = None

    def _move_to(self, following: _NextProcess) -> None:
        earlier, self._next = self.traffic, None
        self.traffic, self._sent, self.tab.inner = following.traffic, following.sent, following.traffic.inner
        self.traffic.is_provisional = False
        self.tree.forget_ids()
        self._contexts.clear()
        self.tab.abandon(earlier.inner, NAVIGATED)
        earlier.abandon()
        self.sync()
        if not following.was_paused:
            self.changes.miss("the first page of a popup", scripts_too=True)
        if not (following.was_paused and self.is_set_up):
            self.tab.send("Page.getResourceTree", {}, self._described)
            self.tab.send("Runtime.evaluate", {"expression": "0"}, self._install)

    def _described(self, found: Wire) -> None:
        self.tree.describe(found["frameTree"])
        if not self.main.is_blank:
            self._arrived()

    def _install(self, _: Wire) -> None:
        """The documents that were there before us did not get the bootstrap script."""
        named = [source for key, (_, source) in self.changes.scripts.items() if isinstance(key, str)]
        source = "\n".join([self._installer(), *map(scripts.apart, named)])
        for context in {frame: id for id, frame in self._contexts.items()}.values():
            self.tab.send("Runtime.evaluate", {"expression": f"{source}\n;0", "contextId": context})
        self.tab.send("Runtime.evaluate", {"expression": "0"}, lambda _: setattr(self, "is_set_up", True))

    def _arrived(self) -> None:
        if (
            self.opener
            and self.main.documents <= 2
            and self.main.url.startswith("http")
            and not self.main.source
        ):
            self.changes.miss("the first page of a popup", scripts_too=True)
        self._arrive()

    def _arrive(self) -> None:
        # A popup's load may fail before we have attached, and WebKit's error page is at about:blank.
        self.main.is_error_page |= self._awaits_url and self.main.is_blank
        super()._arrive()

    def _document_loading(self, request: Any) -> None:
        self.tree.loading(request)
        if request.failure:
            self._arrive()
            if request.response and request.status not in (204, 205):
                self.changes.reuse.forbid("there was a download")

    def has_opened(self) -> bool:
        is_ready = self.is_set_up and self.main.own and not self._awaits_url
        return bool(is_ready and self.tab.is_known and "domcontentloaded" in self.main.reached)

    def idle(self, condition: Condition, seconds: float) -> bool:
        def check() -> object:
            self.input.pump()
            self.traffic.confirm_cancelling()
            self.tree.stop_awaiting_error_page()
            if self.traffic.is_idle:
                for frame in (one for one in self.tree if "load" in one.reached):
                    frame.reached.add("networkidle")
            return condition()

        deadline = Deadline(seconds)
        while not super().idle(check, min(deadline.remaining, _POLL)):
            if deadline.expired:
                return False
        return True

    def leave(self) -> None:
        """The window has closed."""
        self.closed = True
        self.end_all("the window was closed")
        self._drop_next()
        self.traffic.abandon()
        self._arrive()
        self.emit("close", self)
        self.tab.abandon(self.tab.inner, "the window was closed")

    def handle_event(self, inner: str, method: str, params: Wire) -> None:
        """Apply one event of its inspector, from the process with this target."""
        domain, _, event = method.partition(".")
        if domain == "Target":
            self._process_event(event, params)
        elif (following := self._next) and inner == following.traffic.inner:
            if domain == "Network":
                following.traffic.handle(event, params)
            elif method == "Page.frameNavigated":
                self._move_to(following)
        if inner == self.tab.inner:
            self._apply(method, params)

    def _apply(self, method: str, params: Wire) -> None:
        domain, _, event = method.partition(".")
        if domain == "Network":
            self.traffic.handle(event, params)
        elif domain == "Page":
            self._page_event(event, params)
        elif domain == "Worker":
            self._from_worker(event, params)
        elif method == "Console.messageAdded":
            self._logged(params["message"])
        elif method == "Console.messageRepeatCountUpdated" and self._last_message:
            self._logged(self._last_message)
        elif method == "Runtime.executionContextCreated" and params["context"]["type"] == "normal":
            self._contexts[params["context"]["id"]] = params["context"]["frameId"]
        elif method == "DOM.setChildNodes":
            self._answers.nodes += params["nodes"]

    def _page_event(self, event: str, params: Wire) -> None:
        if event == "frameNavigated" and self.tree.navigated(params["frame"]) is self.main:
            self._contexts.clear()
            self._arrived()
        elif event in _LOADS:
            super()._reach(self.main, _LOADS[event][1])
            self.emit(_LOADS[event][0], self)
        elif not (frame := self.tree.get(params.get("frameId", ""))):
            return
        elif event == "frameStoppedLoading" and not frame.is_loading:
            for one in self.tree if frame is self.main else [frame]:
                super()._reach(one, "complete")
        elif event == "frameScheduledNavigation" and not (params["delay"] or frame.is_ours):
            self.tree.requested(frame)
        elif event == "frameDetached" and frame is not self.main:
            self.remove_frames([frame])

    def _reach(self, frame: Any, state: str) -> None:
        if frame is not self.main:  # whose events we get, and must pass on first
            super()._reach(frame, state)

    def _from_worker(self, event: str, params: Wire) -> None:
        worker = {"workerId": params["workerId"]}
        if event == "workerCreated":
            self.tab.send(
                "Worker.sendMessageToWorker", worker | {"message": '{"id": 1, "method": "Console.enable"}'}
            )
            self.tab.send("Worker.initialized", worker)
        inner = json.loads(params.get("message", "{}"))
        message = inner["params"]["message"] if inner.get("method") == "Console.messageAdded" else None
        if message and message["source"] != "javascript":  # the page reports its uncaught errors
            self._logged(message | {"parameters": [*map(console.without_id, message.get("parameters", ()))]})

    def _logged(self, message: Wire) -> None:
        values = message.get("parameters", ())
        if message.get("type") == "dirxml" and message["text"].startswith("tiercel-"):
            token, document, _ = message["text"].split()
            if token == self._browser.token:
                self._from_channel(document, json.loads(values[1]["value"]), values[2:])
        elif message.get("networkRequestId") not in self.traffic.icons and not console.is_ours(message):
            self._last_message = message
            if message["source"] == "security":
                self.tree.note_refusal(message["text"])
            where = (
                message.get("url", ""),
                max(message.get("line", 0) - 1, 0),
                max(message.get("column", 0) - 1, 0),
            )
            readers = [partial(console.logged_value, self, self.traffic.send, one) for one in values]
            source = Source(self, *where, time.time() * 1000, readers)
            self.emit(*self.test.console.add(*console.read(message), source))

    def _from_channel(self, document: str, message: Json, markers: list[Wire]) -> None:
        world = next((one.own for one in self.tree if one.own and one.own.id == document), None)
        if world:
            self.reported(world, message)
        elif markers and "objectId" in markers[0]:
            context = json.loads(markers[0]["objectId"])["injectedScriptId"]
            if frame := self.tree.get(self._contexts.get(context, "")):
                self.drop_world(frame)
                about = message | {"id": document}
                frame.own = frame.isolated = WebKitWorld(self, self.tab, self._answers, frame, context, about)
                super()._reach(frame, message["state"])
                self.changes.reuse.note_document(message["origin"])

    def reported(self, world: ChannelWorld, message: Json) -> None:
        frame, changes = world.frame, self.changes
        assert isinstance(world, WebKitWorld)
        assert isinstance(frame, WebKitFrame)
        match message["kind"]:
            case "moved":
                super().reported(world, message)
                frame.arrive(None)
            case "leaving":
                self.tree.requested(frame)
            case "identity":
                self._answers.identities[message["question"]] = frame
            case "markup":
                world.note_markup()
            case "cookie":
                self.jar.note(message["attributes"], frame.url)
            case "opening":
                self._browser.opening = self, message["url"]
            case "bare" | "lasting" | "worker" | "drag":
                changes.note(message)
            case "chooser":
                changes.file_inputs.append(
                    found := FileInput(self, HeldElement(world, message["key"]), message["multiple"])
                )
                self.emit("filechooser", found)
            case "dialog":
                self._dialog_changed(frame, message)
            case _:
                super().reported(world, message)

    def _dialog_changed(self, frame: WebKitFrame, asked: Json) -> None:
        self.test.modals.forget(lambda one: one.owner is frame)
        if "type" in asked:
            self._arrive()
            modal = Modal(asked["type"], asked["message"], asked["preset"])
            self.test.modals.opened(OpenModal(modal, frame, partial(dialogs.answer, self.tab, modal), self))
