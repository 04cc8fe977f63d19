"""Scripts, frames' elements, file inputs and closed shadow roots, through the inspector."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

from tiercel.ui.backend import unsupported
from tiercel.ui.backend.frames import Frame
from tiercel.ui.backend.page import Page
from tiercel.ui.errors import NeverRan, ProtocolError
from tiercel.ui.state.pending import Pending
from tiercel.ui.webdriver.documents import NAVIGATED, ChannelFrame, ChannelWorld, Task
from tiercel.ui.webdriver.webkit.tab import Tab
from tiercel.ui.wire import Wire
from tiercel.ui.wire.connection import Reply

__tracebackhide__ = True

_questions = count(1)
_LONGEST_ANSWER = 1.0
_ASK = "(key, question) => __tiercelChannel.askFrame(__tiercelChannel.heldElement(key), question)"
_CHOOSE = "function () { return __tiercelChannel.chooseFiles(this) }"
_KEEP_ROOT = "function () { __tiercelWorld.keepRoot(this) }"


class Answers:
    """What a page's documents and its inspector have said that a world is waiting for."""

    def __init__(self) -> None:
        self.identities: dict[int, Frame] = {}
        self.nodes: list[Wire] = []


class WebKitWorld(ChannelWorld):
    """An execution context, with the document that it has now."""

    def __init__(
        self, page: Page, tab: Tab, answers: Answers, frame: ChannelFrame, context: int, about: Wire
    ) -> None:
        super().__init__(page, frame, about["id"], about["origin"])
        self._tab, self._answers, self._context = tab, answers, context
        self._unanswered: set[Task] = set()
        self._may_have_roots = about["state"] != "loading"
        """The hook sees only the roots that scripts attach after it."""
        self._was_read, self._needs_gesture = False, bool(frame.parent)

    def _evaluate(self, expression: str, call: Task, *, gesture: bool) -> None:
        def answered(reply: Reply) -> None:
            self._unanswered.discard(call)
            if reply.error or reply.result.get("wasThrown"):  # only a later document lacks the channel
                call.end(reply.error or NeverRan(NAVIGATED))
            elif text := reply.result["result"].get("value"):
                self.settle(text)
            elif self._is_retired:
                super(WebKitWorld, self)._interrupt(call, NAVIGATED)

        # Until a frame of another origin has had a gesture, a script cannot focus anything in it.
        gesture, self._needs_gesture = gesture or self._needs_gesture, False
        self._unanswered.add(call)
        params = {"expression": expression, "contextId": self._context, "emulateUserGesture": gesture}
        self._tab.send("Runtime.evaluate", params).after(answered)

    def evaluate(self, source: str) -> Pending:
        """Run a script in the page's global scope."""
        return self._tab.send("Runtime.evaluate", {"expression": f"{source}\n;0", "contextId": self._context})

    def _interrupt(self, call: Task, reason: str) -> None:
        """Its answer will say whether it ever ran."""
        if call not in self._unanswered or self.page.is_gone:
            super()._interrupt(call, reason)

    def _frame_in(self, key: int) -> Frame | None:
        identities, question = self._answers.identities, next(_questions)
        if not (inner := [one.own for one in self.page.frames() if one.parent is self.frame and one.own]):
            return None
        for world in inner:  # any call puts back the listeners that document.open() has removed
            world.run("() => {}")
        self.run(_ASK, key, question)
        self.page.wait(lambda: question in identities, _LONGEST_ANSWER)
        return identities.pop(question, None)

    def set_files(self, key: int, paths: Sequence[str]) -> Pending:
        """The browser gives these to the next file chooser that opens."""
        self._tab.check_automated()
        if any(Path(one).is_dir() for one in paths):
            raise unsupported("uploading a folder")
        self.page.finish(self._tab.automate("setFilesToSelectForFileUpload", filenames=paths))
        try:
            choosing = self.start(_CHOOSE, (), gesture=True, element=key)
            if self.page.finish(choosing).value() != [Path(one).name for one in paths]:
                raise unsupported("uploading a file of a type that the input does not accept")
        finally:
            self._tab.automate("setFilesToSelectForFileUpload", filenames=[])
        return choosing

    def note_markup(self) -> None:
        """A script has parsed HTML that may have closed roots."""
        self._may_have_roots, self.searched = True, False

    def reveal_closed_roots(self, seconds: float) -> None:
        def call(method: str, **params: object) -> Wire:
            return self.page.finish(self._tab.send(method, params), seconds).result

        try:
            if not (self._may_have_roots or self._was_read):  # the source costs far less than the tree
                self._was_read, where = True, {"frameId": self.frame.id, "url": self.frame.url}
                self._may_have_roots = bool(
                    call("Page.searchInResource", **where, query="shadowrootmode")["result"]
                )
            if self._may_have_roots:
                self._may_have_roots, unread = False, [call("DOM.getDocument")["root"]]
                seen = set[int]()
                while unread:  # the inspector goes no further than the next shadow root
                    root, self._answers.nodes = unread.pop(), []
                    call("DOM.requestChildNodes", nodeId=root["nodeId"], depth=-1)
                    inner = _shadow_roots([*root.get("children", ()), *self._answers.nodes])
                    unread += [one for one in inner if one["nodeId"] not in seen]
                    seen.update(one["nodeId"] for one in inner)
                    if root.get("shadowRootType") == "closed":
                        found = call("DOM.resolveNode", nodeId=root["nodeId"])["object"]["objectId"]
                        call("Runtime.callFunctionOn", objectId=found, functionDeclaration=_KEEP_ROOT)
        except ProtocolError:  # a node was removed meanwhile, so the next attempt searches again
            self._may_have_roots = True
            return
        self.searched = True


def _shadow_roots(nodes: list[Wire]) -> list[Wire]:
    """The page's own shadow roots among and below these, and the documents of its frames."""
    found = []
    while nodes:
        node = nodes.pop()
        found += [one for one in node.get("shadowRoots", ()) if one["shadowRootType"] != "user-agent"]
        found += [node["contentDocument"]] if "contentDocument" in node else []
        nodes += node.get("children", ())
    return found
