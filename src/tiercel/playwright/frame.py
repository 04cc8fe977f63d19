"""Frames, and the calls that a page shares with its main frame."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from tiercel.playwright.handles import ACTIONS, READS, Querying, lend
from tiercel.playwright.locator import Finding
from tiercel.playwright.navigation import Navigating
from tiercel.playwright.network import url_test
from tiercel.playwright.proxy import WRAPPERS, missing, wrap
from tiercel.playwright.scripts import ContextScripts, argument, file_text
from tiercel.ui.api import facade
from tiercel.ui.api.handles import Handles
from tiercel.ui.backend import frames
from tiercel.ui.backend.page import Page

__tracebackhide__ = True

_ADD_TAG = """async (name, properties) => {
  const tag = Object.assign(document.createElement(name), properties);
  const loaded = new Promise((resolve, reject) => {
    tag.onload = resolve;
    tag.onerror = () => reject(new Error(`Could not load the ${name} ${tag.src || tag.href || ""}`));
  });
  (document.head ?? document.documentElement).append(tag);
  if (name !== "script" || tag.src) await loaded;
  return tag;
}"""


class FrameCalls(Navigating, Finding, Querying):
    """What works on one document. Its `_inner` is a `Ui`."""

    _same_methods = "content title"

    def _locate(self, selector: str) -> Any:
        return self.locator(selector)

    def set_content(self, html: str, *, wait_until: str = "load", timeout: Any = None) -> None:
        """Replace the document."""
        if wait_until == "networkidle":
            raise missing('set_content(wait_until="networkidle")')
        self._inner.set_content(html, wait_until=wait_until, timeout=timeout)

    def evaluate(self, expression: str, arg: object = None) -> Any:
        """Evaluate an expression, or call a function with `arg`."""
        return Handles(self._inner._subject).copy(expression, argument(arg))

    def evaluate_handle(self, expression: str, arg: object = None) -> Any:
        """Like `evaluate`, but the value stays in the page."""
        return Handles(self._inner._subject).keep(expression, argument(arg))

    def wait_for_function(
        self, expression: str, *, arg: object = None, polling: float | str = "raf", timeout: Any = None
    ) -> Any:
        """Wait for a truthy value, and return a handle to it."""
        interval = None if polling == "raf" else float(polling) / 1000
        handles = Handles(self._inner._subject)
        return handles.wait_for_function(expression, argument(arg), timeout=timeout, interval=interval)

    def add_script_tag(
        self, *, url: str = "", path: str | Path = "", content: str = "", type: str = "text/javascript"
    ) -> Any:
        """Add a script, and wait until it has loaded."""
        source = {"src": url} if url else {"text": _content(path, content)}
        return Handles(self._inner._subject).keep(_ADD_TAG, "script", {"type": type, **source})

    def add_style_tag(self, *, url: str = "", path: str | Path = "", content: str = "") -> Any:
        """Add a style sheet, and wait until it has loaded."""
        properties = {"rel": "stylesheet", "href": url} if url else {"textContent": _content(path, content)}
        return Handles(self._inner._subject).keep(_ADD_TAG, "link" if url else "style", properties)


def _content(path: str | Path, content: str) -> str:
    if not (path or content):
        raise ValueError("Pass a url, a path or content.")
    return file_text(path) if path else content


def _shortcut(name: str) -> Callable[..., Any]:
    def call(self: FrameCalls, selector: str, *args: Any, strict: bool = False, **keywords: Any) -> Any:
        return getattr(self._one(selector, strict), name)(*args, **keywords)

    def drag(self: FrameCalls, source: str, target: str, *, strict: bool = False, **keywords: Any) -> None:
        self._one(source, strict).drag_to(self._one(target, strict), **keywords)

    return drag if name == "drag_and_drop" else call


lend(FrameCalls, f"{ACTIONS} {READS} drag_and_drop", _shortcut)


class Frame(FrameCalls):
    """The main frame of a page, or an iframe."""

    def __init__(self, frame: frames.Frame, page: "PageScripts") -> None:
        self._frame, self.page = frame, page

    def __repr__(self) -> str:
        return f"<Frame name={self.name} url={self.url!r}>"

    @cached_property
    def _inner(self) -> Any:
        """Made on first use, since reading the URL or the name needs no element."""
        if self is self.page.main_frame:
            return self.page._inner
        return facade.Locator(self.frame_element()._inner.attached()).content_frame

    @property
    def url(self) -> str:
        """Its URL."""
        return self._frame.url

    @property
    def name(self) -> str:
        """The name of its element, or else the id."""
        return self._frame.name

    @property
    def parent_frame(self) -> Any:
        """The frame that it is in, or None."""
        return self._frame.parent

    @property
    def child_frames(self) -> Any:
        """The frames directly inside it."""
        return [frame for frame in self.page.frames if frame._frame.parent is self._frame]

    def is_detached(self) -> bool:
        """Whether it was removed."""
        return self._frame.is_detached

    def frame_element(self) -> Any:
        """Its element."""
        if self._frame.is_detached or not self._frame.parent:
            raise ValueError("Frame was detached, or is the main frame.")
        return Handles(self.parent_frame._inner._subject).iframe_of(self._frame)


class PageScripts(FrameCalls, ContextScripts):
    """A page's frames, and what it adds to each of its documents."""

    _scope: Page

    def _only_page(self) -> Page:
        return self._scope

    @cached_property
    def _frames(self) -> dict[frames.Frame, Frame]:
        return {}

    def _of(self, frame: frames.Frame) -> Frame:
        return self._frames.setdefault(frame, Frame(frame, self))

    @property
    def main_frame(self) -> Frame:
        """The top frame."""
        return self._of(self._scope.main)

    @property
    def frames(self) -> list[Frame]:
        """All frames, the main one first."""
        return [self._of(one) for one in self._scope.frames() if one.parent or one is self._scope.main]

    def frame(self, name: str | None = None, *, url: Any = None) -> Frame | None:
        """The first frame with this name or URL."""
        matches = url_test(url, self._inner._test) if url else lambda _: False
        return next((one for one in self.frames if one.name == name or matches(one.url)), None)


WRAPPERS[frames.Frame] = lambda frame: wrap(frame.page)._of(frame)
