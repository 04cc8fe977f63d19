"""One window of WebKitGTK: what the test asks of it."""

import base64
import io
import json
import math
from collections.abc import Callable, Sequence

from msgspec.structs import asdict

from tiercel.core.waiting import Deadline
from tiercel.ui.backend import unsupported
from tiercel.ui.backend.frames import Frame
from tiercel.ui.backend.page import Condition, Cookie, LoadAttempt, Rect
from tiercel.ui.errors import Interrupted
from tiercel.ui.state.network import Request, Response
from tiercel.ui.state.pending import Pending
from tiercel.ui.webdriver.webkit.events import FollowedPage
from tiercel.ui.webdriver.webkit.frames import LONGEST_ERROR_PAGE, WebKitFrame
from tiercel.ui.webdriver.webkit.network import decoded, was_replaced

__tracebackhide__ = True

_UNTRUSTED = ("Unacceptable TLS certificate", "Operation was cancelled")
"""WebKit gives either for a certificate that it refuses."""
_AS_REQUESTED = """(text) => {
  const url = new (globalThis.__tiercelChannel?.builtIns.URL ?? URL)(text);
  url.username = url.password = "";
  return url.href.split("#")[0];
}"""
_LAYERING = "() => __tiercelWorld.layering()"
_NEXT_TASK = "() => __tiercelWorld.queuedTasks()"


class WebKitPage(FollowedPage):
    """A page target."""

    def navigate(self, frame: Frame, url: str, wait: Callable[[Condition], None]) -> LoadAttempt:
        assert isinstance(frame, WebKitFrame)
        earlier, failed_before, frame.is_ours = frame.request, frame.failed, True
        frame.arrivals.clear()
        reply: Pending
        if frame is self.main and self.tab.context:
            reply = self.tab.automate("navigateBrowsingContext", url=url, pageLoadStrategy="None")
        elif world := frame.own:
            reply = world.run("(url) => void (location.href = url)", url)
        else:
            raise Interrupted("the frame was detached")
        # Its answer also says that the page has heard of our navigation, so any other comes later.
        parsed = self.tab.send("Runtime.evaluate", {"expression": f"({_AS_REQUESTED})({json.dumps(url)})"})
        wait(lambda: reply.error or parsed.done)
        if reply.error:
            self.finish(reply)
        if parsed.result.get("wasThrown"):
            return LoadAttempt(lambda: False, "it is not a valid URL")
        wanted, moves = self.finish(parsed).result["result"]["value"], frame.moves

        def failure() -> Request | None:
            request = frame.request or frame.failed
            if not (request and request.failure) or request in (earlier, failed_before):
                return None
            is_the_pages_own = request.cancelled and frame.began_with(request) != wanted
            return None if is_the_pages_own else request

        wait(lambda: wanted in frame.arrivals or frame.moves > moves or failure())
        frame.is_ours = False
        if wanted in frame.arrivals:
            return LoadAttempt(lambda: True)
        if request := failure():
            return self._failure(frame, request)
        return LoadAttempt(lambda: False, "the page's own navigation replaced it", cancelled=True)

    def _failure(self, frame: WebKitFrame, request: Request) -> LoadAttempt:
        if was_replaced(request):
            return LoadAttempt(lambda: False, request.failure or "", cancelled=True)
        if request.response and request.status not in (204, 205):
            return LoadAttempt(lambda: True, is_download=True)
        if not request.cancelled and frame is self.main:  # or it would replace the next navigation
            self.idle(lambda: frame.failed is request and "load" in frame.reached, LONGEST_ERROR_PAGE)
        if request.failure in _UNTRUSTED and self.test.trusts and self.test.trusts(request.url):
            raise unsupported("trusting a service's own certificate")
        return LoadAttempt(lambda: False, request.failure or "")

    def reload(self) -> None:
        self.tab.send("Page.reload")

    def traverse(self, distance: int) -> Condition | None:
        """At either end of the history, the browser answers with nothing done."""
        self.tab.check_automated()
        before = {frame: (frame.moves, frame.request) for frame in self.tree}

        def has_moved() -> bool:
            return any(frame.moves > moves for frame, (moves, _) in before.items())

        def has_begun() -> bool:
            return has_moved() or any(frame.request is not request for frame, (_, request) in before.items())

        reply = self.tab.automate(f"go{'Back' if distance < 0 else 'Forward'}InBrowsingContext")
        self.wait(lambda: reply.done or has_begun(), self.test.navigation_timeout)
        if not has_begun():
            task = self.world().run(_NEXT_TASK)
            self.wait(lambda: task.done or has_begun(), self.test.navigation_timeout)
        return has_moved if has_begun() else None

    def load_blank(self, url: str, seconds: float) -> None:
        """Load an empty document without our scripts. `changes` must answer every request with one."""
        frame, documents = self.main, self.main.documents
        self.sync()
        self.tab.automate("navigateBrowsingContext", url=url, pageLoadStrategy="None")
        if not self.wait(lambda: frame.documents > documents and frame.url == url, seconds):
            raise Interrupted("a blank page did not load")

    def response(self, frame: Frame) -> Response | None:
        assert isinstance(frame, WebKitFrame)
        return frame.source.response if frame.source else None

    def screenshot(self, seconds: float, clip: Rect | None = None, *, beyond: bool = False) -> bytes:
        deadline, clip = Deadline(seconds), clip or self.layout()[0]
        width, height = max(math.floor(clip.width), 1), max(math.floor(clip.height), 1)
        clip = Rect(round(clip.x), round(clip.y), width, height)
        # The inspector's snapshot reaches beyond the window, but flattens layers: a card shows its back.
        asked = [frame.own.run(_LAYERING) for frame in self.tree if frame.own]
        found = [self.finish(one, deadline.remaining).value() for one in asked]
        if self.tab.context and not beyond and any(one["depth"] or one["backdrop"] for one in found):
            return self._as_on_screen(clip, deadline)
        if any(one["depth"] for one in found):
            raise unsupported("a screenshot beyond the window of a page with 3D transforms")
        area = {**asdict(clip), "coordinateSystem": "Page"}
        picture = self.finish(self.tab.send("Page.snapshotRect", area), deadline.remaining).result["dataURL"]
        return base64.b64decode(picture.partition(",")[2])

    def _as_on_screen(self, clip: Rect, deadline: Deadline) -> bytes:
        from PIL import Image

        view, _ = self.layout()
        taken = self.finish(self.tab.automate("takeScreenshot", clipToViewport=True), deadline.remaining)
        image = Image.open(io.BytesIO(base64.b64decode(taken.result["data"])))
        left, top, density = clip.x - view.x, clip.y - view.y, image.width / view.width
        edges = [round(one * density) for one in (left, top, left + clip.width, top + clip.height)]
        image.crop((edges[0], edges[1], edges[2], edges[3])).save(
            png := io.BytesIO(), "png", compress_level=1
        )
        return png.getvalue()

    def resource(self, url: str, seconds: float) -> bytes | None:
        asked = [
            self.tab.send("Page.getResourceContent", {"frameId": one.id, "url": url}) for one in self.tree
        ]
        self.idle(lambda: all(one.done for one in asked), seconds)
        return next((decoded(one.result, "content") for one in asked if one.result.get("content")), None)

    def cookies(self, urls: Sequence[str] | None) -> list[Cookie]:
        return self.jar.read((self, self.tab), urls)

    def set_cookies(self, cookies: Sequence[Cookie]) -> None:
        self.tab.check_automated()
        for reply in [self.jar.add(self.tab, cookie) for cookie in cookies]:
            self.finish(reply)

    def clear_cookies(self) -> None:
        self.jar.clear((self, self.tab))

    def close(self) -> None:
        self.tab.check_automated()
        self.tab.automate("closeBrowsingContext")

    def _window_size(self) -> tuple[int, int]:
        self.tab.check_automated()
        size = self.finish(self.tab.automate("getBrowsingContext")).result["context"]["windowSize"]
        return size["width"], size["height"]

    def _resize_window(self, width: int, height: int) -> None:
        """It is never answered if the window cannot have that size."""
        self.tab.tell("setWindowFrameOfBrowsingContext", size={"width": width, "height": height})
