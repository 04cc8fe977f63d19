"""References to values that stay in a page, and locators that are pinned to one node or frame."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from typing import Any

from tiercel.ui.api.subject import Bound, Subject
from tiercel.ui.automation import script
from tiercel.ui.automation.queries import Query, QueryStep, show
from tiercel.ui.backend.frames import Frame
from tiercel.ui.errors import UiError
from tiercel.ui.js import Json
from tiercel.ui.js.values import Reference
from tiercel.ui.state.current_test import Timeout

__tracebackhide__ = True

_ids = count(1)
_ADOPT = "function (key) { __tiercelHooks.keptValues.set(key, this) }"


def _pinned(frame: Query, key: str, shown: str, *, attached: bool) -> Query:
    return Query(frame.frames, (QueryStep(shown, {"kind": "pinned", "key": key, "attached": attached}),))


class Kept(Bound, Reference):
    """A value in one document. `shown` is how messages print it."""

    def __init__(self, subject: Subject, key: str, shown: str) -> None:
        super().__init__(subject)
        self.key, self.shown = key, shown

    def __repr__(self) -> str:
        return self.shown


class KeptNode(Kept):
    """A node. Its subject finds just that node, even after it has left the document."""

    def attached(self) -> Subject:
        """The subject for actions, which fail at once if the node has left the document."""
        return self._subject.at(_pinned(self._query, self.key, self.shown, attached=True))


class Handles(Bound):
    """Runs scripts on the subject, and makes and releases handles."""

    def _node(self, key: str, shown: str) -> KeptNode:
        return KeptNode(self._subject.at(_pinned(self._query, key, shown, attached=False)), key, shown)

    def _document(self) -> Subject:
        return self._subject.at(Query(self._query.frames))

    def of_document(self) -> "Handles":
        """Its scripts get no element."""
        return Handles(self._document())

    def _kept(self, id: int, about: Json) -> Kept:
        key, shown = f"{id}.0", about["shown"]
        return self._node(key, shown) if about["isNode"] else Kept(self._document(), key, shown)

    def _pin(self, timeout: Timeout, *, every: bool) -> list[KeptNode]:
        waiter, id = self._subject.waiter(f"find {self._query}", timeout, heals=not every), next(_ids)
        place, found = waiter.until("pin", id=id, every=every)
        shown, several = show(self._query.steps), found["count"] > 1
        nodes = [self._node(f"{id}.{at}", shown + f" >> nth={at}" * several) for at in range(found["count"])]
        for node in () if found["shared"] else nodes:
            _, element, _ = node._subject.waiter(waiter.doing).element()
            place.page.finish(element.run(_ADOPT, node.key))
        return nodes

    def one(self, timeout: Timeout = None) -> KeptNode:
        """Wait for the query's one element."""
        return self._pin(timeout, every=False)[0]

    def all(self) -> list[KeptNode]:
        """The elements that match now."""
        return self._pin(None, every=True)

    def _run(self, source: str, args: Sequence[object], form: int, timeout: Timeout) -> Any:
        about = f" on {self._query}:" if self._query.steps else ""
        with self._test.step(f"js{about} {script.title(source)}"):
            if about:
                waiter = self._subject.waiter(f"run a script on {self._query}", timeout)
                return script.run_on_element(waiter, source, args, form)
            return script.run(self._subject.waiter("run the script"), source, args, None, form)

    def copy(self, source: str, *args: object, timeout: Timeout = None) -> Any:
        """Like `js` of a `ui` or a locator, but the value's objects may point at each other."""
        return self._run(source, args, script.GRAPH, timeout)

    def keep(self, source: str, *args: object, timeout: Timeout = None) -> Kept:
        """Like `copy`, but the value stays in the page."""
        return self._kept(id := next(_ids), self._run(source, args, id, timeout))

    def wait_for_function(
        self, source: str, *args: object, timeout: Timeout = None, interval: float | None = None
    ) -> Kept:
        """Like `ui.wait_for_function`, but the value stays in the page."""
        waiter = self._subject.waiter(f"get a truthy value from {script.title(source)}", timeout)
        return self._kept(id := next(_ids), script.until_truthy(waiter, source, args, id, interval))

    def copy_from_all(self, source: str, *args: object) -> Any:
        """Like `copy`, with a list of the elements that match now."""
        nodes = self.all()
        try:
            return self.of_document().copy(source, nodes, *args)
        finally:
            self.release(nodes)

    def release(self, handles: Sequence[Kept]) -> None:
        """Let the page forget these values."""
        keys = [handle.key for handle in handles]
        with suppress(UiError):  # they are gone with their document
            if (place := self._document().waiter("release", 0).place(search=False)) and place.frame.own:
                place.world.run("(keys) => __tiercelWorld.releaseKept(keys)", keys)
                place.frame.own.run("(keys) => __tiercelHooks.releaseKept(keys)", keys)

    def frame(self) -> Frame:
        """The frame that the subject is in."""
        return self._document().waiter("find the frame").document()[1]

    def iframe_of(self, child: Frame) -> KeptNode:
        """The element of a frame whose parent is the subject's frame."""
        keep, id = "function (id) { __tiercelHooks.keep(id, this) }", next(_ids)
        self._window.page().finish(child.owner().run(keep, id)).value()
        return self._node(f"{id}.0", child.name or child.url)
