"""A browser or an app as a whole: its lifetime, its windows, and settings that apply to all of them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal

from msgspec import Struct

from tiercel.ui.backend import unsupported
from tiercel.ui.backend.frames import Element
from tiercel.ui.backend.page import Page
from tiercel.ui.backend.windows import WindowInfo
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.state.downloads import Download

Record = Literal["console messages", "network requests"]


class FileInput(Struct, frozen=True):
    """An `<input type="file">`."""

    page: Page
    element: Element
    multiple: bool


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

    def set_viewport(self, width: int, height: int) -> None:
        """Resize the viewport."""
        raise unsupported("setting the viewport size")

    def set_media(self, color_scheme: str | None, reduced_motion: str | None, type: str | None) -> None:
        """Emulate media features. None leaves one unchanged."""
        raise unsupported("media emulation")

    def grant_permissions(self, names: Sequence[str], origin: str | None) -> None:
        """Grant permissions to one origin, or to all."""
        raise unsupported("granting permissions")

    def add_init_script(self, source: str, *, name: str = "") -> None:
        """Run a script first in each new document. A named one also runs now, replacing the last."""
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
    """A browser that we launch, or an app that we attach to. It lasts for many tests."""

    records: ClassVar[Sequence[Record]] = ()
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

    def endpoint(self) -> str:
        """An address that another client can connect to."""
        raise unsupported("a second client")

    def require(self, record: Record) -> None:
        """Call this before reading a record: an empty one proves nothing unless the back end fills it in."""
        if record not in self.records:
            raise unsupported(f"recording {record}")
