"""A document's one world, in which `js/channel/` calls our functions and keeps our elements."""

import json
from abc import abstractmethod
from collections.abc import Sequence
from itertools import count
from typing import Any

from tiercel.ui.backend import unsupported
from tiercel.ui.backend.frames import CLEAR_FILES, Element, Frame, World
from tiercel.ui.backend.page import Page
from tiercel.ui.errors import Interrupted, JsError, NeverRan, UiError
from tiercel.ui.js import Json
from tiercel.ui.js.stacks import with_stack
from tiercel.ui.state.pending import Pending
from tiercel.ui.webdriver import scripts

__tracebackhide__ = True

_ids = count(1)
NAVIGATED = "the page navigated"


class Task(Pending):
    """Something that takes more than one command, or is answered by a report."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.outcome: Json = {}

    def value(self) -> Any:
        if thrown := self.outcome.get("thrown"):
            raise JsError(with_stack(thrown["heading"], thrown["stack"]))
        return self.outcome.get("value")

    def end(self, error: UiError | None = None) -> None:
        """Only the first call counts."""
        if not self.done:
            self.error, self.done = error, True


class HeldElement(Element):
    """An element, by its key in `js/channel/calls.js`."""

    def __init__(self, world: "ChannelWorld", key: int, frame: Frame | None = None) -> None:
        self._world, self._key, self.frame = world, key, frame

    def run(self, function: str, *values: object) -> Pending:
        return self._world.start(function, values, gesture=True, element=self._key)

    def set_files(self, paths: Sequence[str]) -> Pending:
        return self._world.set_files(self._key, paths) if paths else self.run(CLEAR_FILES)


class ChannelFrame(Frame):
    """A frame whose two worlds are one."""

    parent: "ChannelFrame | None"
    own: "ChannelWorld | None"

    def owner(self) -> Element:
        if not (self.parent and (world := self.parent.own)):
            raise Interrupted("the frame was detached")
        return world.owner_of(self)


class ChannelWorld(World):
    """`id` is the name that the channel has given the document."""

    def __init__(self, page: Page, frame: ChannelFrame, id: str, origin: str) -> None:
        self.page, self.frame, self.id, self.origin = page, frame, id, origin
        self.frames: dict[int, Frame] = {}
        """Those of the iframes that we have looked into, by their keys."""
        self._calls: dict[int, Task] = {}
        self._is_retired = False

    @abstractmethod
    def _evaluate(self, expression: str, call: Task, *, gesture: bool) -> None:
        """Send the expression, and pass its value to `settle`, unless that is None."""

    @abstractmethod
    def _frame_in(self, key: int) -> Frame | None:
        """The frame inside the iframe with this key, if it has a document yet."""

    @abstractmethod
    def set_files(self, key: int, paths: Sequence[str]) -> Pending:
        """Select files in the input with this key."""

    def run(self, function: str, *values: object, gesture: bool = False) -> Pending:
        return self.start(function, values, gesture=gesture)

    def start(self, function: str, values: Sequence[object], *, gesture: bool, element: int = 0) -> Task:
        """Like `run`. `element` is the key of the function's `this`."""
        with self.page.lock:  # a document ignores a call that comes after one with a higher id
            id, call = next(_ids), Task("a script")
            expression = scripts.call(self.id, id, function, values, element)
            if self._is_retired:
                call.end(NeverRan(NAVIGATED))
            else:
                self._calls[id] = call
                self._evaluate(expression, call, gesture=gesture)
        return call

    def settle(self, outcome: Json | str) -> None:
        """End the call that this report is about."""
        report = json.loads(outcome) if isinstance(outcome, str) else outcome
        if call := self._calls.pop(report["id"], None):
            call.outcome = report
            call.end(NeverRan(NAVIGATED) if report.get("gone") else None)

    def retire(self, reason: str) -> None:
        """The document has gone, and with it the calls that it had begun."""
        self._is_retired = True
        for call in self._calls.values():
            self._interrupt(call, reason)

    def _interrupt(self, call: Task, reason: str) -> None:
        call.end(Interrupted(reason))

    def element(self, function: str) -> Element:
        about = self.page.finish(self.run(f"() => __tiercelChannel.describeElement(({function})())")).value()
        return self._held(about)

    def _held(self, about: Json) -> HeldElement:
        key = about["key"]
        if about["isMute"]:
            raise unsupported("frames whose sandbox forbids scripts")
        is_known = key in self.frames and not self.frames[key].is_detached
        if about["isFrame"] and not is_known and (frame := self._frame_in(key)):
            self.frames[key] = frame
        return HeldElement(self, key, self.frames.get(key))

    def owner_of(self, frame: Frame) -> Element:
        """The iframe of this document that the frame is in."""
        if frame not in self.frames.values():
            every = "() => __tiercelWorld.iframes().map(__tiercelChannel.describeElement)"
            for about in self.page.finish(self.run(every)).value():
                self._held(about | {"isFrame": not about["isMute"], "isMute": False})
        for key in (key for key, one in self.frames.items() if one is frame):
            return HeldElement(self, key, frame)
        raise Interrupted("the frame was detached")
