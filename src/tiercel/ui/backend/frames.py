"""Frames, the JavaScript worlds of their documents, and references to elements."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Generic, Literal, TypeVar, get_args

from tiercel.ui.backend import unsupported
from tiercel.ui.state.pending import Pending

LoadState = Literal["commit", "domcontentloaded", "load", "networkidle"]
LOAD_STATES = get_args(LoadState)
CLEAR_FILES = """function () {
  this.value = "";
  for (const type of ["input", "change"]) this.dispatchEvent(new Event(type, { bubbles: true }));
}"""


class Element(ABC):
    """A reference to one DOM element."""

    frame: "Frame | None" = None
    """The frame inside it, if it is an iframe."""

    @abstractmethod
    def run(self, function: str, *values: object) -> Pending:
        """Call a function in the page's own world, with the element as `this` and as a user gesture."""

    def readable(self, paths: Sequence[str]) -> Sequence[str] | None:
        """These files, or else copies that the browser can read. None if it can read neither."""
        return paths

    def set_files(self, paths: Sequence[str]) -> Pending:
        """Select these files in a file input. An empty list clears it."""
        raise unsupported("file uploads")


class World(ABC):
    """One JavaScript global scope of one document. The next document has new ones."""

    origin = ""
    searched = False
    """Whether `reveal_closed_roots` has run since the document last could have gained one."""
    painted = False
    hides_members = True
    """Whether a form's fields hide its members here, as `js/forms.py` explains."""
    copying: Pending | None = None
    """A request for the trace that went unanswered, so that another would only wait again."""

    @abstractmethod
    def run(self, function: str, *values: object, gesture: bool = False) -> Pending:
        """Call a function with JSON values as its arguments, and await its result."""

    def run_read_only(self, function: str, *values: object) -> Pending | None:
        """Like `run`, but a side effect throws an `EvalError` instead. None if that cannot be enforced."""
        return None

    @abstractmethod
    def element(self, function: str) -> Element:
        """A reference to the element that the function returns."""

    @abstractmethod
    def reveal_closed_roots(self, seconds: float) -> None:
        """Pass each closed shadow root that our hook missed to `keepRoot`, then set `searched`."""

    @property
    def is_detached(self) -> bool:
        """Whether its frame was removed or moved to another process, so that its last reports were lost."""
        return False


class Frame:
    """The navigation state of a frame, which the back end keeps up to date."""

    def __init__(self, id: str = "") -> None:
        self.id = id
        """The back end's name for it."""
        self.page: object = None
        """The `Page` that it is in."""
        self.parent: Frame | None = None
        self.name = self.url = ""
        self.is_detached = False
        self.is_error_page = False
        """The browser shows its own page, because it could not load `url`."""
        self.documents = 0
        self.reached: set[LoadState] = set()
        self.moves = 0
        """The number of navigations, including those within a document."""
        self.requested = False
        """The page has asked to navigate. The navigation may never start."""
        self.leaving = False
        """The requested navigation has started."""
        self.own: World | None = None
        """The page's own world, where `js/main/` runs."""
        self.isolated: World | None = None
        """The world where `js/world/` runs."""

    @property
    def is_blank(self) -> bool:
        """Whether it has no real document yet."""
        return self.url in ("", ":", "about:blank")

    def owner(self) -> Element:
        """The iframe that it is in."""
        raise unsupported("finding a frame's element")

    def stay(self) -> None:
        """Record that no navigation is pending."""
        self.requested = self.leaving = False


F = TypeVar("F", bound=Frame)


class FrameTree(Generic[F]):
    """The frames of one page, by their ids."""

    def __init__(self, main: F) -> None:
        self.main = main
        self._frames = {main.id: main}

    def __iter__(self) -> Iterator[F]:
        return iter(list(self._frames.values()))

    def add(self, frame: F) -> None:
        """Start listing a frame."""
        self._frames[frame.id] = frame

    def remove_children(self, parent: F) -> None:
        """A document that is left may not report that its frames are gone."""
        for frame in self:
            if frame.parent is parent:
                self.remove(frame)

    def remove(self, frame: F) -> None:
        """Forget the frame and those inside it. Nobody is left waiting for them."""
        self.remove_children(frame)
        del self._frames[frame.id]
        frame.own, frame.isolated, frame.is_detached = None, None, True
        frame.reached.update(LOAD_STATES)
        frame.stay()
