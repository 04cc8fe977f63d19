"""A browser or an app as a whole: its lifetime, its windows, and settings that apply to all of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import ClassVar, Literal, get_args

from msgspec import Struct

from tiercel.config.ui import Geolocation
from tiercel.config.ui import Ui as Settings
from tiercel.ui.backend import unsupported
from tiercel.ui.backend.frames import Element
from tiercel.ui.backend.page import Page
from tiercel.ui.backend.windows import WindowInfo
from tiercel.ui.js import Json
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.state.downloads import Download

Record = Literal["console messages", "network requests", "page events"]


def configured_media(settings: Settings, *, launched: bool) -> dict[str, str]:
    """The CSS media features to emulate. A launched browser never depends on the machine's theme."""
    features = {
        "prefers-color-scheme": settings.color_scheme or ("light" if launched else None),
        "prefers-reduced-motion": settings.reduced_motion,
        "prefers-contrast": settings.contrast,
        "forced-colors": settings.forced_colors,
    }
    return {name: value for name, value in features.items() if value}


class FileInput(Struct, frozen=True):
    """An `<input type="file">`."""

    page: Page
    element: Element
    multiple: bool


class DevToolsSession(ABC):
    """A protocol session of the test's own, whose settings and events are separate from ours."""

    @abstractmethod
    def call(self, method: str, params: Json) -> Json:
        """Send a command, and wait for its result."""

    @abstractmethod
    def detach(self) -> None:
        """End the session, which undoes its settings."""


class Browser(ABC):
    """Settings reach later frames and windows, until the test ends. Returned sequences keep growing."""

    @abstractmethod
    def windows(self) -> list[WindowInfo]:
        """The windows that the test may use."""

    @abstractmethod
    def open(self, handle: str) -> Page:
        """The page of one of those windows."""

    @abstractmethod
    def new_tab(self) -> Page:
        """Open a blank tab that shares the test's cookies and storage."""

    @abstractmethod
    def popups(self) -> Sequence[Page]:
        """The popups and tabs that have opened during the test."""

    def limited_to(self, page: Page) -> AbstractContextManager[None]:
        """The viewport, media features and headers set in this block are for one page."""
        raise unsupported("settings for one page")

    def set_viewport(self, width: int, height: int) -> None:
        """Resize the viewport."""
        raise unsupported("setting the viewport size")

    def set_media(self, features: Mapping[str, str], type: str | None) -> None:
        """Emulate CSS media features by name, and a media type. An empty value ends the emulation."""
        raise unsupported("media emulation")

    def grant_permissions(self, names: Sequence[str], origin: str | None) -> None:
        """Grant permissions to one origin, or to all."""
        raise unsupported("granting permissions")

    def clear_permissions(self) -> None:
        """Take back all that were granted."""
        raise unsupported("granting permissions")

    def set_geolocation(self, position: Geolocation | None) -> None:
        """Emulate a position, or with None, that it is unavailable."""
        raise unsupported("geolocation")

    def set_offline(self, offline: bool) -> None:
        """Cut the network off, or restore it."""
        raise unsupported("going offline")

    def version(self) -> str:
        """The browser's version number."""
        raise unsupported("reading the browser's version")

    def devtools_session(self, page: Page, on_event: Callable[[str, Json], object]) -> DevToolsSession:
        """Attach to a page once more. `on_event` must not block."""
        raise unsupported("the Chrome DevTools Protocol")

    def add_init_script(self, source: str, *, name: str = "", page: Page | None = None) -> Callable[[], None]:
        """Run a script first in each new document, of one page or of all. A named one also runs now,
        replacing the last. Returns a function that removes it."""
        raise unsupported("init scripts, which the clock also needs")

    def set_extra_headers(self, headers: Mapping[str, str]) -> None:
        """Send these headers with every request."""
        raise unsupported("extra HTTP headers")

    def intercept_requests(self) -> None:
        """Pass each request to the test's `routes` before it is sent."""
        raise unsupported("request interception")

    def intercept_file_choosers(self) -> Sequence[FileInput | None]:
        """Collect file choosers instead of showing them. None stands for one that has no input element."""
        raise unsupported("file choosers")

    def accept_downloads(self) -> Sequence[Download]:
        """Save downloads to a temporary folder, and collect them."""
        raise unsupported("downloads")


class Target(ABC):
    """A context of a browser that we launch, or an app that we attach to. It lasts for many tests."""

    records: ClassVar[Sequence[Record]] = get_args(Record)
    """What it records in `CurrentTest`."""
    browser: Browser
    """The current connection, once `begin` has returned."""

    @abstractmethod
    def begin(self, test: CurrentTest) -> None:
        """Start or connect if necessary, and give the main window to this test."""

    @abstractmethod
    def page(self) -> Page:
        """The main window. It reconnects if necessary."""

    @abstractmethod
    def pages(self) -> Sequence[Page]:
        """The windows that have been opened as pages, the main one first."""

    @abstractmethod
    def end(self, test: CurrentTest) -> None:
        """Undo the test's changes. Raises if something crashed."""

    @abstractmethod
    def close(self) -> None:
        """Stop a launched browser, or disconnect from an app."""

    def before_first(self, test: CurrentTest) -> None:  # noqa: B027
        """Give up whatever was opened ahead, unless it is what this test would have opened itself."""

    def another(self) -> "Target":
        """An isolated context in the same browser, which can be used at the same time."""
        raise unsupported("a second context, which needs a browser that Tiercel launches")

    def endpoint(self) -> str:
        """An address that another client can connect to."""
        raise unsupported("a second client")

    def require(self, record: Record) -> None:
        """Call this before reading a record: an empty one proves nothing unless the back end fills it in."""
        if record not in self.records:
            raise unsupported(f"recording {record}")
