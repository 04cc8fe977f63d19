"""A window whose documents report through `js/channel/`."""

from abc import abstractmethod
from collections.abc import Sequence

from tiercel.core.waiting import Deadline
from tiercel.ui.backend import unsupported
from tiercel.ui.backend.frames import Frame, FrameTree
from tiercel.ui.backend.page import LAYOUT, Page, Rect
from tiercel.ui.errors import Interrupted
from tiercel.ui.js import Json
from tiercel.ui.webdriver.documents import NAVIGATED, ChannelFrame, ChannelWorld
from tiercel.ui.webdriver.input import QueuedInput

__tracebackhide__ = True

REACHED: dict[str, tuple[str, ...]] = {
    "loading": (),
    "interactive": ("domcontentloaded",),
    "complete": ("domcontentloaded", "load"),
}
_SIZES = "() => [innerWidth, innerHeight]"
_LONGEST_RESIZE = 5


class ChannelPage(Page):
    """What the two protocols' windows have in common."""

    main: ChannelFrame
    input: QueuedInput
    tree: FrameTree[ChannelFrame]
    _first_size: tuple[int, int] | None = None

    def frames(self) -> Sequence[ChannelFrame]:
        return list(self.tree)

    def world(self) -> ChannelWorld:
        """That of the main frame, once it has one."""
        if not (self.wait(lambda: self.main.own, self.test.navigation_timeout) and self.main.own):
            raise Interrupted(NAVIGATED)
        return self.main.own

    def reported(self, world: ChannelWorld, message: Json) -> None:
        """Apply one report."""
        frame = world.frame
        match message["kind"]:
            case "result":
                world.settle(message)
            case "state":
                self._reach(frame, message["state"])
            case "moved":
                frame.url = message["url"]
                frame.moves += 1
                if not frame.leaving:
                    frame.stay()
                self.emit("framenavigated", frame)
            case _:
                self.receive(message, world)

    def _reach(self, frame: Frame, state: str) -> None:
        frame.reached.update(REACHED[state])  # type: ignore[arg-type]

    def remove_frames(self, frames: Sequence[ChannelFrame], reason: str = "the frame was detached") -> None:
        """Forget these, and those inside them."""
        for frame in frames:
            self.remove_frames([one for one in self.tree if one.parent is frame], reason)
            self.drop_world(frame, reason)
            self.test.modals.forget(lambda one: one.owner is frame)  # noqa: B023
            self.tree.remove(frame)
            self.emit("framedetached", frame)

    def drop_world(self, frame: ChannelFrame, reason: str = NAVIGATED) -> None:
        """The frame's document has gone."""
        if world := frame.own:
            self.test.modals.forget(lambda one: one.owner is world)
            world.retire(reason)
        frame.own = frame.isolated = None

    def end_all(self, reason: str) -> None:
        """Fail all that is pending, because the window or the connection has gone."""
        for frame in self.tree:
            self.drop_world(frame, reason)
        self.test.modals.forget(lambda one: one.page is self)
        self.input.abandon(reason)

    def layout(self) -> tuple[Rect, Rect]:
        view, whole = self.finish(self.world().run(LAYOUT)).value()
        return Rect(*view), Rect(*whole)

    def viewport(self) -> tuple[int, int]:
        """Its width and height now."""
        width, height = self.finish(self.world().run(_SIZES)).value()
        return width, height

    @abstractmethod
    def _window_size(self) -> tuple[int, int]: ...

    @abstractmethod
    def _resize_window(self, width: int, height: int) -> None: ...

    def restore_size(self) -> None:
        """Undo each `resize`."""
        if size := self._first_size:
            self._first_size = None
            self._resize_window(*size)

    def resize(self, width: int, height: int) -> None:
        """Neither protocol can emulate a viewport, so the window is resized around it."""
        asked_at = None
        for _ in Deadline(_LONGEST_RESIZE).attempts(longest_pause=0.01):
            if (inner := self.viewport()) == (width, height):
                return
            if inner != asked_at:  # a toolbar's height can depend on the width
                asked_at, outer = inner, self._window_size()
                self._first_size = self._first_size or outer
                self._resize_window(width + outer[0] - inner[0], height + outer[1] - inner[1])
        raise unsupported("a viewport that its window cannot be resized to")
