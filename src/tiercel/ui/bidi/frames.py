"""Keeps a page's frames up to date from the protocol's events and our scripts' greetings."""

from tiercel.ui.backend.frames import FrameTree
from tiercel.ui.backend.page import Page
from tiercel.ui.bidi.documents import BidiFrame, BidiWorld
from tiercel.ui.bidi.session import Session
from tiercel.ui.wire import Wire


class BidiFrames(FrameTree[BidiFrame]):
    """The frames of one page. It emits the page's events about them."""

    def __init__(self, session: Session, page: Page) -> None:
        super().__init__(BidiFrame(page.handle, page))
        self._session, self._page = session, page

    def __getitem__(self, id: str) -> BidiFrame:
        return self._frames[id]

    def attach(self, parent: BidiFrame, id: str) -> None:
        """Record a new iframe."""
        frame = self._frames[id] = BidiFrame(id, self._page)
        frame.parent = parent
        self._page.emit("frameattached", frame)
        self._session.follow(id, self._session.handlers[parent.id])

    def remove(self, frame: BidiFrame) -> None:
        self.forget_document(frame)
        super().remove(frame)
        self._session.handlers.pop(frame.id, None)
        self._page.emit("framedetached", frame)

    def forget_document(self, frame: BidiFrame) -> None:
        """Its worlds, its frames and its bridge's modals are gone."""
        gone, frame.own, frame.isolated = frame.own, None, None
        self._page.test.modals.forget(lambda one: one.owner is gone)
        self.remove_children(frame)

    def greet(self, frame: BidiFrame, greeting: Wire) -> None:
        """A document has started, or has been set up late."""
        is_answered = frame.documents and frame.navigation and frame.fetching and frame.fetching.response
        if is_answered and (greeting["url"], greeting["state"]) == ("about:blank", "complete"):
            return  # the placeholder of a new process, which the page's opener policy has asked for
        if greeting["kind"] == "isolated":
            frame.isolated = BidiWorld(self._session, frame, greeting)
            return
        frame.url, frame.name, frame.is_error_page = (
            greeting["url"],
            greeting["name"],
            greeting["isErrorPage"],
        )
        if frame.own or not frame.has_greeted:
            self._begin(frame)
            frame.awaits_commit = bool(frame.navigation and frame.has_greeted)
        frame.own = BidiWorld(self._session, frame, greeting)
        if frame.is_error_page or greeting["state"] == "complete":  # neither will report its load
            frame.reached.update(("domcontentloaded", "load"))
        if frame.is_error_page:
            self.settle(frame)

    def _begin(self, frame: BidiFrame) -> None:
        is_first = not frame.documents and frame.is_blank
        self.forget_document(frame)
        frame.documents += 1
        frame.reached, frame.has_greeted = {"commit"}, not is_first
        if is_first:
            frame.reached.update(("domcontentloaded", "load"))
            return
        # A navigation that was reported as failed can still bring its document, while the next is loading.
        is_rival = (
            frame.fetching
            and frame.url in frame.given_up.values()
            and frame.fetching.url.partition("#")[0] != frame.url.partition("#")[0]
        )
        frame.earlier, frame.has_plain_source = frame.source, True
        frame.source, frame.fetching = (None, frame.fetching) if is_rival else (frame.fetching, None)
        self._move(frame)

    def _move(self, frame: BidiFrame) -> None:
        frame.moves += 1
        self._page.emit("framenavigated", frame)

    def move_within(self, frame: BidiFrame, url: str, *, is_new: bool) -> None:
        """A navigation within the document, which may be reported twice."""
        is_new, frame.url = is_new or url != frame.url, url
        if is_new:
            self._move(frame)
        else:
            frame.moves += 1

    def settle(self, frame: BidiFrame, navigation: str | None = None) -> None:
        """This navigation, or whichever is under way, has ended."""
        if navigation in (None, frame.navigation):
            frame.navigation = None
            frame.stay()

    def handle(self, frame: BidiFrame, event: str, params: Wire) -> None:
        """Apply one event of the browsingContext module."""
        match event:
            case "navigationStarted":
                frame.navigation, frame.has_greeted = params["navigation"], False
                frame.requested = frame.leaving = (params.get("url") or "").startswith(("http", "file:"))
            case "navigationCommitted" if (
                frame.awaits_commit and not frame.has_greeted and params["url"] == frame.url
            ):
                frame.awaits_commit = False  # the last navigation's, under the id of the next
            case "navigationCommitted":
                frame.awaits_commit = False
                if not frame.has_greeted:  # it has taken over the window of the frame's first document
                    frame.url = params["url"]
                    self._begin(frame)
                    self._session.boot(frame.id)
                self.settle(frame, params["navigation"])
            case "navigationFailed" | "downloadWillBegin" if params["navigation"]:
                frame.given_up[params["navigation"]] = params["url"]
                self.settle(frame, params["navigation"])
            case "fragmentNavigated" | "historyUpdated":
                self.move_within(frame, params["url"], is_new=event == "historyUpdated")
            case "domContentLoaded" | "load" if params["url"] != "about:blank" or frame.is_blank:
                frame.reached.add("load" if event == "load" else "domcontentloaded")
                if frame is self.main:
                    self._page.emit(event.lower(), self._page)
