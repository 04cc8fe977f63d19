"""Frames, their worlds, and DOM nodes."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from typing import Any

from tiercel.ui.backend import unsupported
from tiercel.ui.backend.frames import Element, Frame, World
from tiercel.ui.bidi.connection import Reply, text
from tiercel.ui.bidi.session import SANDBOX, Session
from tiercel.ui.errors import Interrupted, NeverRan, UiError
from tiercel.ui.state.network import Request
from tiercel.ui.wire import Wire

__tracebackhide__ = True

_GUARDED = """function (id, values, raw, receipt) { return globalThis.__tiercelCall?.(id, FUNCTION
, this, values, raw, receipt) }
//# sourceURL=tiercel:call
"""
_receipts = count(1)
_SHALLOW = {"maxDomDepth": 0}
_WHOLE = {"maxDomDepth": None, "includeShadowTree": "all"}


class BidiFrame(Frame):
    """A browsing context."""

    parent: "BidiFrame | None"
    own: "BidiWorld | None"
    isolated: "BidiWorld | None"
    page: Any

    def __init__(self, id: str, page: object) -> None:
        super().__init__(id)
        self.page = page
        self.navigation: str | None = None
        """The id of the navigation that is under way."""
        self.given_up: dict[str, str] = {}
        """The URL of each navigation that has failed since we last asked for one, by its id."""
        self.awaits_commit = False
        """Whether Firefox has yet to report the commit of a document that has greeted us."""
        self.has_greeted = False
        """Whether a new document has reported since that navigation began."""
        self.fetching: Request | None = None
        self.source: Request | None = None
        self.earlier: Request | None = None
        """The requests for the next document, for this one, and for the last."""
        self.receipt = 0
        """The number of the latest of the test's scripts that has started here."""
        self.has_plain_source = False
        """Whether its source is all the markup that it has parsed."""

    @property
    def keeps_its_process(self) -> bool:
        """Whether the last reports of the document that it is leaving, or has just left, are sure to come."""
        known = [one for one in (self.earlier, self.source, self.fetching) if one]
        heads = [one.response.headers for one in known if one.response]
        return len(known) > 1 and not any("cross-origin-opener-policy" in head for head in heads)

    def owner(self) -> Element:
        if not self.parent or self.is_detached:
            raise Interrupted("the frame was detached")
        asked = {"context": self.parent.id, "locator": {"type": "context", "value": {"context": self.id}}}
        found = self.page.call("browsingContext.locateNodes", asked)["nodes"]
        return BidiElement(self.parent, found[0], self)


class BidiElement(Element):
    """A DOM node of the document that `holder` has now."""

    def __init__(self, holder: BidiFrame, node: Wire, frame: Frame | None = None) -> None:
        self._holder, self._world, self.frame = holder, holder.own, frame
        self._node = {"sharedId": node["sharedId"]}

    def run(self, function: str, *values: object) -> Reply:
        if not self._world:
            raise NeverRan("the page navigated")
        return self._world.call(function, values, gesture=True, this=self._node)

    def set_files(self, paths: Sequence[str]) -> Reply:
        if any(map(os.path.isdir, paths)):
            raise unsupported("uploading a folder")
        files = {"context": self._holder.id, "element": self._node, "files": paths}
        reply: Reply = self._holder.page.send("input.setFiles", files)
        return reply


class BidiWorld(World):
    """The page's realm or our sandbox, as `js/firefox/channel.js` has described it."""

    hides_members = False

    def __init__(self, session: Session, frame: BidiFrame, greeting: Wire) -> None:
        self._connection, self._frame, self._id = session.connection, frame, greeting["id"]
        self.origin = greeting["origin"]
        self._target = {
            "context": frame.id,
            **({"sandbox": SANDBOX} if greeting["kind"] == "isolated" else {}),
        }
        # Firefox repeats a command that a frame's first document did not live to answer.
        self._if_stale = Interrupted if frame.is_blank else NeverRan
        self._has_gesture = self.expects_presses = False

    @property
    def is_detached(self) -> bool:
        return self._frame.is_detached

    def call(
        self,
        function: str,
        values: Sequence[object],
        *,
        gesture: bool = False,
        raw: bool = False,
        **options: object,
    ) -> Reply:
        """Like `run`, with any of the protocol's options. A `raw` result is a node and its frame's window."""
        # Firefox acts only when the flag changes, and then also takes away a real click's activation.
        if gesture and self._has_gesture:
            self._connection.script(self._target, "() => {}", [], userActivation=False)
        self._has_gesture |= gesture
        guarded = _GUARDED.replace("FUNCTION", function)
        frame, receipt = self._frame, next(_receipts) if gesture else 0
        arguments = [text(self._id), text(json.dumps(values, allow_nan=False))]
        arguments += [{"type": "boolean", "value": raw}, {"type": "number", "value": receipt}]
        options["userActivation"] = self._has_gesture
        with self._connection.changed:
            reply = self._connection.script(self._target, guarded, arguments, self._if_stale, **options)
            reply.never_ran = lambda: frame.receipt < receipt and frame.keeps_its_process
        return reply

    def run(self, function: str, *values: object, gesture: bool = False) -> Reply:
        return self.call(function, values, gesture=gesture)

    def _nodes(self, function: str, depth: Wire, seconds: float | None = None) -> list[Wire]:
        reply = self._frame.page.finish(
            self.call(function, (), raw=True, serializationOptions=depth), seconds
        )
        reply.value()
        return list(reply.result["result"]["value"])

    def element(self, function: str) -> Element:
        node, window = self._nodes(function, _SHALLOW)
        inside = self._frame.page.frame(window["value"]["context"]) if window["type"] == "window" else None
        return BidiElement(self._frame, node, inside)

    def reveal_closed_roots(self, seconds: float) -> None:
        """The hook misses roots that were written in HTML."""
        if self._may_have_closed_roots():
            for root in _closed_roots(self._nodes("() => document", _WHOLE, seconds)[0]):
                self.call("function () { __tiercelWorld.keepRoot(this) }", (), this={"sharedId": root})
        self.searched = True

    def _may_have_closed_roots(self) -> bool:
        """Reading the markup costs far less than reading the tree."""
        frame = self._frame
        is_plain, frame.has_plain_source = frame.has_plain_source, False
        if is_plain and frame.source and frame.source.finished:
            with suppress(UiError):
                return b"shadowrootmode" in frame.source._response_body().lower()
        return True


def _closed_roots(document: Wire) -> Iterator[str]:
    unread = [document]
    while unread:
        node = unread.pop()
        about = node.get("value", {})
        if about.get("mode") == "closed":
            yield node["sharedId"]
        unread += [*about.get("children", ()), *filter(None, [about.get("shadowRoot")])]
