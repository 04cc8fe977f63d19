"""Frames, execution contexts and DOM nodes."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

from tiercel.process import scratch
from tiercel.ui.backend.frames import CLEAR_FILES, Element, Frame, World
from tiercel.ui.cdp.confinement import can_read, copy_into
from tiercel.ui.cdp.session import Session
from tiercel.ui.errors import Interrupted, ProtocolError
from tiercel.ui.wire import Wire
from tiercel.ui.wire.connection import Reply

__tracebackhide__ = True

_GROUP = {"objectGroup": "tiercel-roots"}
_CLOSED = 'shadowrootmode="closed"'
_LEVELS = 40
"""The protocol limits a message's depth, so a deep tree is read in parts."""


def _call(session: Session, function: str, values: Sequence[object], **options: object) -> Reply:
    """Values travel as arguments, never as source."""
    call = {"functionDeclaration": function, "arguments": [{"value": value} for value in values]}
    options = {"returnByValue": True, "awaitPromise": True, **options}
    return session.send("Runtime.callFunctionOn", call | options)


class CdpFrame(Frame):
    """A frame, with the protocol's ids for it and its documents."""

    parent: "CdpFrame | None"
    own: "CdpWorld | None"
    isolated: "CdpWorld | None"

    def __init__(self, id: str) -> None:
        super().__init__(id)
        self.loaders: deque[str] = deque(maxlen=32)
        """The ids of the latest document loads."""
        self.worlds: list[CdpWorld] = []
        """Those with our name. Some are empty duplicates, so `isolated` is the one that reports in."""
        self.predates_us = False

    def owner(self) -> Element:
        if not (self.parent and self.parent.own):
            raise Interrupted("the frame was detached")
        session = self.parent.own.session
        return CdpElement(session, session.call("DOM.getFrameOwner", {"frameId": self.id})["backendNodeId"])

    def begin(self, loader: str) -> None:
        """Record that this load has committed."""
        if not self.loaders or self.loaders[-1] != loader:
            self.loaders.append(loader)
            self.documents += 1
            self.reached = {"commit"}


class CdpElement(Element):
    """A DOM node, by its `backendNodeId`."""

    def __init__(self, session: Session, node: int, frame: Frame | None = None) -> None:
        self._session, self._node, self.frame = session, {"backendNodeId": node}, frame

    def _resolve(self) -> str:
        return str(self._session.call("DOM.resolveNode", self._node)["object"]["objectId"])

    def run(self, function: str, *values: object) -> Reply:
        reply = _call(self._session, function, values, objectId=(id := self._resolve()), userGesture=True)
        self._session.send("Runtime.releaseObject", {"objectId": id})
        return reply

    def readable(self, paths: Sequence[str]) -> Sequence[str] | None:
        session, id, copies = self._session, self._resolve(), []
        try:
            if can_read(session, id, paths):
                return paths
            for path in paths if session.shared_home else ():
                folder = scratch.new_folder(home=session.shared_home)
                session.page.test.cleanups.callback(scratch.remove, folder)
                copies.append(copy_into(folder, path))
            return copies if copies and can_read(session, id, copies) else None
        finally:
            session.send("Runtime.releaseObject", {"objectId": id})

    def set_files(self, paths: Sequence[str]) -> Reply:
        if not paths:  # the protocol ignores an empty list
            return _call(self._session, CLEAR_FILES, (), objectId=self._resolve())
        return self._session.send("DOM.setFileInputFiles", {**self._node, "files": paths})


class CdpWorld(World):
    """An execution context. `frames` looks a frame up by its id."""

    def __init__(self, session: Session, described: Wire, frames: Callable[[str], CdpFrame]) -> None:
        self.session, self.id, self.origin = session, described["id"], described["origin"]
        self._unique = described["uniqueId"]  # unlike `id`, it is never reused by the next process
        self._frames, self._frame = frames, frames(described["auxData"]["frameId"])

    @property
    def is_detached(self) -> bool:
        return self.session.is_detached

    def is_among(self, session: Session, id: int | None) -> bool:
        """Whether it is this world of the session, or with no id, any of them."""
        return self.session is session and id in (None, self.id)

    def call(self, function: str, *values: object, **options: object) -> Reply:
        """Like `run`, with any of the protocol's options."""
        return _call(self.session, function, values, uniqueContextId=self._unique, **options)

    def run(self, function: str, *values: object, gesture: bool = False) -> Reply:
        return _call(self.session, function, values, uniqueContextId=self._unique, userGesture=gesture)

    def run_read_only(self, function: str, *values: object) -> Reply:
        return self.call(function, *values, throwOnSideEffect=True)

    def _reference(self, function: str, seconds: float | None = None, **options: object) -> Wire:
        reply = self.session.page.finish(self.call(function, returnByValue=False, **options), seconds)
        return {"objectId": reply.result["result"]["objectId"]}

    def element(self, function: str) -> Element:
        reference = self._reference(function)
        described = self.session.send("DOM.describeNode", reference)
        self.session.send("Runtime.releaseObject", reference)
        node = self.session.page.finish(described).result["node"]
        frame = self._frames(node["frameId"]) if "frameId" in node else None
        return CdpElement(self.session, node["backendNodeId"], frame)

    def reveal_closed_roots(self, seconds: float) -> None:
        """The hook misses roots that were written in HTML, or that are older than our connection."""
        session, frame = self.session, self._frame
        document = self._reference("() => document", seconds, **_GROUP)
        try:
            # Reading the markup costs far less than reading the tree.
            whole = {**document, "includeShadowDOM": True}
            if frame.predates_us or _CLOSED in session.call("DOM.getOuterHTML", whole, seconds)["outerHTML"]:
                for root in self._closed_roots(document, seconds):
                    wanted = {"backendNodeId": root, "executionContextId": self.id, **_GROUP}
                    id = session.call("DOM.resolveNode", wanted, seconds)["object"]["objectId"]
                    _call(session, "function () { __tiercelWorld.keepRoot(this) }", (), objectId=id)
        except ProtocolError:  # a node was removed meanwhile, so the next attempt searches again
            return
        finally:
            session.send("Runtime.releaseObjectGroup", _GROUP)
        self.searched, frame.predates_us = True, False

    def _closed_roots(self, start: Wire, seconds: float) -> Iterator[int]:
        def describe(node: Wire) -> Wire:
            return self.session.call("DOM.describeNode", {**node, "depth": _LEVELS, "pierce": True}, seconds)

        unread = [describe(start)["node"]]
        while unread:
            node = unread.pop()
            if node.get("childNodeCount") and not node.get("children"):
                node = describe({"backendNodeId": node["backendNodeId"]})["node"]
            if node.get("shadowRootType") == "closed":
                yield node["backendNodeId"]
            roots = [root for root in node.get("shadowRoots", ()) if root["shadowRootType"] != "user-agent"]
            unread += [*node.get("children", ()), *roots]
