"""Keeps a window's state up to date by asking its documents, since a W3C server sends no events."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

from tiercel.core.waiting import Deadline
from tiercel.ui.backend import unsupported
from tiercel.ui.backend.frames import Frame, FrameTree
from tiercel.ui.backend.page import Condition, Page
from tiercel.ui.errors import Interrupted
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.state.modals import Modal, OpenModal, native_answer
from tiercel.ui.state.pending import Pending
from tiercel.ui.webdriver import scripts
from tiercel.ui.webdriver.documents import Task
from tiercel.ui.webdriver.page import ChannelPage
from tiercel.ui.webdriver.plain.client import Client, Refused
from tiercel.ui.webdriver.plain.world import PolledFrame, PolledWorld

__tracebackhide__ = True

_FIRST_PAUSE, _LONGEST_PAUSE = 0.001, 0.025
_FRAME_IS_GONE = ("no such frame", "stale element reference", "no such element")
_ERROR_PAGES = ("chrome-error:", "about:neterror", "safari-resource:")


class Owner(Protocol):
    """What a page needs from its browser."""

    client: Client
    test: CurrentTest
    check_process: Callable[[], None]
    opening: Page | None

    def follow_windows(self) -> list[str]:
        """A job that notes the windows that have opened or closed."""


class PollingPage(ChannelPage):
    """A window, by the server's handle."""

    launched = False
    main: PolledFrame
    tree: FrameTree[PolledFrame]  # type: ignore[assignment]

    def __init__(self, browser: Owner, handle: str) -> None:
        self._browser, self._client, self.handle, self.lock = (
            browser,
            browser.client,
            handle,
            browser.client.changed,
        )
        self.main = PolledFrame(handle)
        self.tree, self.main.page = FrameTree(self.main), self
        self._round: Task | None = None

    @property
    def test(self) -> CurrentTest:
        return self._browser.test

    @property
    def is_disconnected(self) -> bool:
        return self._client.closed is not None

    def wake(self) -> None:
        with self.lock:
            self._client.changed.notify_all()

    def check_alive(self) -> None:
        if self._client.closed:
            self._browser.check_process()
        if self.is_gone:
            raise Interrupted(self._client.closed or "the window was closed")

    def idle(self, condition: Condition, seconds: float) -> bool:
        def check() -> object:
            self.input.pump()
            return condition()

        deadline, pause = Deadline(seconds), _FIRST_PAUSE
        with self.lock:
            while not self._client.changed.wait_for(check, min(pause, deadline.remaining)):
                if deadline.expired:
                    return False
                if not self.is_gone and (not self._round or self._round.done):
                    self._round = self._client.submit(
                        "a poll", partial(self._poll_all, pause > _FIRST_PAUSE * 4)
                    )
                pause = min(pause * 1.5, _LONGEST_PAUSE)
        return True

    def in_frame(self, frame: PolledFrame, method: str, path: str, body: Any = None) -> Any:
        """A job that sends one command, and notes what its error says about the window."""
        try:
            self._client.enter(self.handle, frame.iframes)
            return self._client.request(method, path, body)
        except Refused as error:
            if error.code == "unexpected alert open":
                self._note_dialog()
            elif frame is not self.main and error.code in (*_FRAME_IS_GONE, "no such window"):
                with self.lock:
                    self.remove_frames([] if frame.is_detached else [frame])
            elif error.code == "no such window":
                self._browser.follow_windows()
            raise

    def execute(self, frame: PolledFrame, script: str) -> Any:
        """A job that runs the body of a function."""
        return self.in_frame(frame, "POST", "/execute/sync", {"script": script, "args": []})

    def poll_soon(self, frame: PolledFrame) -> Task:
        """Queue an exchange with the frame."""
        return self._client.submit("a poll", partial(self.poll, frame))

    def _poll_all(self, with_windows: bool) -> None:
        for frame in self.tree:
            self.poll(frame)
        if with_windows:
            self._browser.follow_windows()

    def poll(self, frame: PolledFrame) -> None:
        """A job that exchanges calls and reports with the frame. If it fails, the next one repeats it."""
        if frame.is_detached or self.is_gone or any(one.owner is self for one in self.test.modals.open):
            return
        with self.lock:
            world = frame.own
            calls = dict(world.unconfirmed) if world else {}
        with suppress(Refused):
            taken = self._exchange(frame, world, calls)
            if taken == "new":
                taken = self._install(frame)
            if isinstance(taken, str):  # a dialog may have cut the script off
                with self.lock:
                    self._apply(frame, calls, *json.loads(taken))

    def _install(self, frame: PolledFrame) -> Any:
        """Firefox runs a server's scripts beside the page's global scope, not in it."""
        settings = self.test.settings
        source = scripts.installer(
            "", settings.bridge, trace=settings.trace, launched=False, announces_presses=False
        )
        script = f"""function install() {{ {source}\n}}
            globalThis === window ? install() : window.eval("(" + install + ")()");
            return __tiercelChannel.take("", 0)"""
        try:
            return self.execute(frame, script)
        except Refused as error:
            if "CSP" in error.reason:
                self._note_closed_document(frame)
            raise

    def _note_closed_document(self, frame: PolledFrame) -> None:
        """Its policy keeps our scripts out, as that of Firefox's own error page does."""
        is_error_page = self.execute(frame, "return document.documentURI").startswith(_ERROR_PAGES)
        with self.lock:
            self.drop_world(frame)
            frame.is_error_page = is_error_page
        if not (is_error_page or self.test.routes.errors):
            self.test.routes.errors.append(unsupported("pages whose Content Security Policy forbids eval"))

    def _exchange(self, frame: PolledFrame, world: PolledWorld | None, calls: dict[Task, str]) -> Any:
        if not world:
            return "new"
        id, doubtful = json.dumps(world.id), set(world.doubtful)
        sending = "".join(f"channel.once(() => {expression});\n" for expression in calls.values())
        script = f"var channel = window.__tiercelChannel;\nif (!channel?.isAt({id})) return 'new';\n"
        world.doubtful |= calls.keys()
        taken = self.execute(frame, f"{script}{sending}return channel.take({id}, {world.seen})")
        if taken == "new":
            world.doubtful = doubtful
        return taken

    def _apply(self, frame: PolledFrame, calls: dict[Task, str], id: str, reports: list[Any]) -> None:
        for number, text in reports:
            message, world = json.loads(text), frame.own
            if message["kind"] == "document" and not (world and world.id == id):
                self._arrived(frame, PolledWorld(self, self, frame, id, message["origin"]), message, number)
            elif world and world.id == id and number > world.seen:
                world.seen = number
                self._browser.opening = self if message["kind"] == "opening" else self._browser.opening
                frame.requested |= message["kind"] == "leaving"
                self.reported(world, message)
        for call in calls if frame.own else ():
            frame.own.unconfirmed.pop(call, None)  # type: ignore[union-attr]
        self._client.changed.notify_all()

    def _arrived(self, frame: PolledFrame, world: PolledWorld, about: Any, number: int) -> None:
        self.remove_frames([one for one in self.tree if one.parent is frame], "the page navigated")
        self.drop_world(frame)
        frame.own = frame.isolated = world
        frame.url, frame.is_error_page, world.seen = (
            about["url"],
            about["url"].startswith(_ERROR_PAGES),
            number,
        )
        frame.documents, frame.moves, frame.reached = frame.documents + 1, frame.moves + 1, {"commit"}
        frame.stay()
        self._reach(frame, about["state"])
        self.test.origins.add(world.origin)

    def _reference(self, frame: PolledFrame, key: int) -> Any:
        return self.execute(frame, f"return __tiercelChannel.heldElement({key})")

    def adopt(self, parent: PolledFrame, key: int) -> Frame | None:
        """Start following the frame in this element of the parent's."""
        found = self._client.submit("finding a frame", partial(self._reference, parent, key))
        self.wait(lambda: found.done, self.test.navigation_timeout)
        if not isinstance(element := found.value(), dict):
            return None
        frame = PolledFrame(json.dumps(element))
        frame.page, frame.parent, frame.iframes = self, parent, [*parent.iframes, element]
        with self.lock:
            self.tree.add(frame)
        self.finish(self.poll_soon(frame))
        return frame

    def send_files(self, frame: PolledFrame, key: int, paths: Sequence[str]) -> Pending:
        """The paths must be right on the server's machine."""

        def send() -> None:
            self.execute(frame, f"__tiercelChannel.heldElement({key}).value = ''")  # or they would be added
            (id,) = self._reference(frame, key).values()
            self.in_frame(frame, "POST", f"/element/{id}/value", {"text": "\n".join(paths)})

        return self._client.submit("the upload", send)

    def _note_dialog(self) -> None:
        """The standard does not say which of the three kinds it is."""
        with suppress(Refused):
            modal = Modal("native", self._client.request("GET", "/alert/text") or "")
            with self.lock:
                if not any(one.owner is self for one in self.test.modals.open):
                    self.test.modals.opened(OpenModal(modal, self, self._answer, self))
                self._client.changed.notify_all()

    def _answer(self, result: Any) -> Pending:
        def answer() -> None:
            accept, text = native_answer(result)
            if accept and result is not True:
                self._client.request("POST", "/alert/text", {"text": text})
            self._client.request("POST", f"/alert/{'accept' if accept else 'dismiss'}")

        return self._client.submit("answering the dialog", answer)
