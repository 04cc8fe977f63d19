"""One window of a W3C server: what the test asks of it."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import msgspec

from tiercel.ui.backend import unsupported
from tiercel.ui.backend.cookies import is_sent_to, scoped
from tiercel.ui.backend.frames import Frame
from tiercel.ui.backend.page import Condition, Cookie, LoadAttempt, Rect
from tiercel.ui.backend.w3c_actions import sequences
from tiercel.ui.js import Json
from tiercel.ui.state.pending import Pending
from tiercel.ui.webdriver.documents import Task
from tiercel.ui.webdriver.plain.client import Refused
from tiercel.ui.webdriver.plain.input import PlainInput
from tiercel.ui.webdriver.plain.polling import Owner, PollingPage
from tiercel.ui.webdriver.plain.world import PolledFrame

__tracebackhide__ = True

SYNTHETIC = (
    "This WebDriver server sends synthetic events (isTrusted is false), not real input. "
    "The browser does nothing by default for most of them, and a click can reach a covered element."
)
_OTHER_COOKIES = "cookies of other pages than the current one"


class PlainPage(PollingPage):
    """A window, by the server's handle."""

    def __init__(self, browser: Owner, handle: str) -> None:
        super().__init__(browser, handle)
        self.input = PlainInput(self, self._perform)
        self._is_trusted: bool | None = None

    def _start(self, method: str, path: str, body: Any = None) -> Task:
        def command() -> Any:
            try:
                return self.in_frame(self.main, method, path, body)
            finally:
                if method != "GET":
                    self.poll(self.main)

        return self._client.submit(f"{method} {path}", command)

    def _call(self, method: str, path: str, body: Any = None) -> Any:
        return self.finish(self._start(method, path, body)).value()

    def _perform(self, actions: Sequence[Json], starts_afresh: bool) -> Pending:
        def perform() -> None:
            is_unknown, ask = self._is_trusted is None, "return window.__tiercelChannel?.takeTrust()"
            if starts_afresh:
                self.in_frame(self.main, "DELETE", "/actions")
            if is_unknown:
                self.execute(self.main, ask)
            try:
                self.in_frame(self.main, "POST", "/actions", {"actions": sequences(actions)})
            except Refused as error:
                if error.code != "no such window":  # the input's own work
                    raise
            with suppress(Refused):
                self._is_trusted = self.execute(self.main, ask) if is_unknown else self._is_trusted
            if self._is_trusted is False:
                self._say_synthetic()

        return self._client.submit("the input", perform)

    def _say_synthetic(self) -> None:
        if (steps := self.test.steps) and not steps[-1].title.endswith(note := " (with synthetic events)"):
            steps[-1].title += note
        warnings.warn_explicit(
            SYNTHETIC, UserWarning, "[ui] webdriver", 0, registry=vars(self.test).setdefault("warned", {})
        )

    def has_taken(self, token: int, sent: Sequence[Pending]) -> bool:
        """A dialog keeps the guard's report back. The server refuses input if one is already open."""
        was_accepted = sent and all(one.done and not one.error for one in sent)
        return super().has_taken(token, sent) or bool(was_accepted and self.test.modals.blocking)

    def has_opened(self) -> bool:
        return "domcontentloaded" in self.main.reached and not (self.opener and self.main.is_blank)

    def navigate(self, frame: Frame, url: str, wait: Callable[[Condition], None]) -> LoadAttempt:
        assert isinstance(frame, PolledFrame)
        moves = frame.moves
        if frame is not self.main and frame.own:
            frame.own.run("(url) => void (location.href = url)", url)
            return LoadAttempt(lambda: frame.moves > moves)
        task = self._start("POST", "/url", {"url": url})
        wait(lambda: task.done and getattr(task.error, "code", "") != "timeout")
        if isinstance(task.error, Refused):
            return LoadAttempt(lambda: False, task.error.reason)
        self.finish(task)
        if frame.moves > moves and (frame.is_error_page or (frame.is_blank and url != "about:blank")):
            return LoadAttempt(lambda: False, "the browser shows an error page")
        return LoadAttempt(lambda: frame.moves > moves or ("#" in url and frame.url == url))

    def reload(self) -> None:
        self._start("POST", "/refresh")

    def traverse(self, distance: int) -> Condition | None:
        moves = {frame: frame.moves for frame in self.tree}
        self._call("POST", "/back" if distance < 0 else "/forward")
        has_moved = self.wait(lambda: any(frame.moves > before for frame, before in moves.items()), 0.5)
        return (lambda: True) if has_moved else None

    def screenshot(self, seconds: float, clip: Rect | None = None, *, beyond: bool = False) -> bytes:
        view = self.layout()[0] if clip else None
        if (
            beyond
            and clip
            and view
            and (clip.width > view.width + 1 or clip.height > view.height + 1 or clip.y != view.y)
        ):
            raise unsupported("screenshots of more than the viewport")
        picture = base64.b64decode(self.finish(self._start("GET", "/screenshot"), seconds).value())
        if not (clip and view):
            return picture
        from PIL import Image

        image, cropped = Image.open(io.BytesIO(picture)), io.BytesIO()
        scale, x, y = image.width / self.viewport()[0], clip.x - view.x, clip.y - view.y
        left, top, right, bottom = (round(one * scale) for one in (x, y, x + clip.width, y + clip.height))
        image.crop((left, top, right, bottom)).save(cropped, "PNG")
        return cropped.getvalue()

    def cookies(self, urls: Sequence[str] | None) -> list[Cookie]:
        if urls is None or any(urlsplit(one)[:3] != urlsplit(self.main.url)[:3] for one in urls):
            raise unsupported(_OTHER_COOKIES)
        found = [one | {"expires": one.get("expiry", -1)} for one in self._call("GET", "/cookie")]
        return msgspec.convert(found, list[Cookie])

    def set_cookies(self, cookies: Sequence[Cookie]) -> None:
        for cookie in map(scoped, cookies):
            if not is_sent_to(Cookie("", "", domain=cookie.domain), self.main.url):
                raise unsupported(_OTHER_COOKIES)
            fields = msgspec.to_builtins(cookie)
            if "expires" in fields:
                fields["expiry"] = int(fields.pop("expires"))
            if not fields["domain"].startswith("."):  # a server would take in subdomains
                del fields["domain"]
            self._call("POST", "/cookie", {"cookie": fields})

    def close(self) -> None:
        self._client.submit("closing the window", partial(self.in_frame, self.main, "DELETE", "/window"))
        self._client.submit("listing the windows", self._browser.follow_windows)

    def _window_size(self) -> tuple[int, int]:
        size = self._call("GET", "/window/rect")
        return size["width"], size["height"]

    def _resize_window(self, width: int, height: int) -> None:
        try:
            self._call("POST", "/window/rect", {"width": width, "height": height})
        except Refused:
            raise unsupported("setting the viewport size") from None
