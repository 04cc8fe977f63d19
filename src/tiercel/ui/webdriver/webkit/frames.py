"""Keeps a page's frames up to date from the inspector's events. There is no I/O here."""

import re
from collections import deque

from tiercel.core.waiting import Deadline
from tiercel.ui.backend.frames import FrameTree
from tiercel.ui.state.network import Request
from tiercel.ui.webdriver.documents import ChannelFrame
from tiercel.ui.webdriver.page import ChannelPage
from tiercel.ui.webdriver.webkit.world import WebKitWorld
from tiercel.ui.wire import Wire

LONGEST_ERROR_PAGE = 1.0


class WebKitFrame(ChannelFrame):
    """A frame, with the requests for its documents."""

    own: WebKitWorld | None
    request: Request | None = None
    """The latest one, which may not have committed."""
    source: Request | None = None
    """The one that its document came from."""
    failed: Request | None = None
    """The one whose failure its error page tells of."""
    is_ours = False
    """Whether we have asked for the navigation that starts next."""

    def __init__(self, id: str = "") -> None:
        super().__init__(id)
        self.arrivals: deque[str] = deque(maxlen=32)
        """The URL that each of the latest navigations began with, without a fragment."""

    def arrive(self, request: Request | None) -> None:
        """Note the navigation that has just ended, and its last request if it had any."""
        self.arrivals.append(self.began_with(request))

    def began_with(self, request: Request | None) -> str:
        """The URL that this request's navigation was for, without credentials or a fragment."""
        while request and request.redirected_from:
            request = request.redirected_from
        url = request.url if request else self.url
        return re.sub(r"^(\w+://)[^/@]*@", r"\1", url).partition("#")[0]

    @property
    def is_loading(self) -> bool:
        """Whether a request for its next document is under way."""
        return bool(self.request and self.request is not self.source and not self.request.failure)


class Frames(FrameTree[WebKitFrame]):
    """The frames of one page. The main one learns its id from the first event."""

    def __init__(self, page: ChannelPage) -> None:
        super().__init__(WebKitFrame())
        self._page = self.main.page = page
        self._awaited: tuple[Request, Deadline] | None = None
        """The failed request whose error page has yet to come."""
        self._refused: list[str] = []
        """URLs whose responses forbade showing them in a frame, until their frames arrive."""

    def get(self, id: str) -> WebKitFrame | None:
        """The frame with this id, if we know it."""
        return self._frames.get(id)

    def _described(self, described: Wire) -> WebKitFrame:
        id, parent = described["id"], self.get(described.get("parentId", ""))
        if "parentId" not in described and not self.main.id:
            self.main.id, self._frames = id, {id: self.main}
        if not (frame := self.get(id)):
            frame = self._frames[id] = WebKitFrame(id)
            frame.page, frame.parent = self._page, parent
            self._page.emit("frameattached", frame)
        frame.url, frame.name = described["url"], described.get("name", "")
        return frame

    def forget_ids(self) -> None:
        """Another process has the page now, and names its frames anew."""
        self._page.remove_frames([one for one in self if one.parent is self.main], "the page navigated")
        self._page.drop_world(self.main)
        self.main.id = ""

    def note_refusal(self, said: str) -> None:
        """Only the console tells that a frame will get an empty document in place of its page."""
        if found := re.match(r"Refused to (?:display '(\S+)' in a frame|load (\S+) .*frame-ancestors)", said):
            self._refused.append((found[1] or found[2]).partition("#")[0])

    def describe(self, tree: Wire) -> None:
        """Record the frames that existed before we attached."""
        frame = self._described(tree["frame"])
        frame.documents, frame.reached = frame.documents or 1, frame.reached | {"commit"}
        for child in tree.get("childFrames", ()):
            self.describe(child)

    def navigated(self, described: Wire) -> WebKitFrame:
        """A frame has a new document."""
        frame = self._described(described)
        self._page.remove_frames([one for one in self if one.parent is frame], "the page navigated")
        self._page.drop_world(frame)
        request, frame.request = frame.request, None
        # An app may show a page of its own for a load that failed. WebKit's is at about:blank.
        has_failed = request and request.failure and not request.cancelled
        frame.failed = request if has_failed and frame.is_blank and not frame.is_ours else None
        frame.url, frame.is_error_page = (frame.failed.url, True) if frame.failed else (frame.url, False)
        if frame.parent and (url := frame.url.partition("#")[0]) in self._refused:
            self._refused.remove(url)
            frame.is_error_page = True
        frame.source = request if request and request.response and not request.failure else None
        frame.documents, frame.moves, frame.reached = frame.documents + 1, frame.moves + 1, {"commit"}
        if not frame.failed:
            frame.arrive(frame.source)
        frame.stay()
        self._page.emit("framenavigated", frame)
        return frame

    def requested(self, frame: WebKitFrame) -> None:
        """The page has asked to navigate. We may hear of that after the request has started."""
        frame.requested, frame.leaving = True, frame.is_loading

    def loading(self, request: Request) -> None:
        """A document's request has started, or has failed."""
        if not (frame := request._frame):
            return
        if not request.failure:
            is_first = frame.is_blank and frame.parent
            frame.requested = frame.leaving = frame.leaving or not (
                frame.is_ours or is_first or frame.is_loading
            )
            frame.request, frame.is_ours = request, False
        elif frame.request is request:
            if frame is self.main and frame.leaving and not (request.cancelled or request.response):
                self._awaited = request, Deadline(LONGEST_ERROR_PAGE)  # the old page is about to go
            else:
                frame.stay()

    def stop_awaiting_error_page(self) -> None:
        """An app may show none, and keep its page."""
        if self._awaited and self._awaited[1].expired:
            if self.main.request is self._awaited[0]:
                self.main.stay()
            self._awaited = None
