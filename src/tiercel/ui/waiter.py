"""One wait: it asks a document until it gets an answer, across navigations, and keeps what it last saw."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct, convert

from tiercel.core.waiting import Deadline
from tiercel.ui import shadow, steps
from tiercel.ui.connection import Wire
from tiercel.ui.cuts import shorten
from tiercel.ui.errors import CdpError, Interrupted, UiError, UiTimeout
from tiercel.ui.frames import Context, Frame
from tiercel.ui.misses import Miss
from tiercel.ui.page import Page
from tiercel.ui.steps import Query
from tiercel.ui.values import returned
from tiercel.ui.visit import Timeout
from tiercel.ui.window import Window

__tracebackhide__ = True

_SLICE = 0.5
"""The page waits this long by itself, and then the path through the frames is checked again."""
_GRACE = 3.0
"""A busy page gets this long past the deadline to give its last answer."""
_PAUSE = 0.01
NOTHING = "found no element"


class Place(Struct, frozen=True):
    page: Page
    frame: Frame
    context: Context
    """The isolated world of the frame's document."""
    outer: "Place | None" = None
    origin: str = ""

    def lineage(self) -> Iterator["Place"]:
        yield self
        if self.outer:
            yield from self.outer.lineage()


class Seen(Struct, frozen=True):
    count: int
    value: Any = None
    element: str = ""
    secret: bool = False


class Waiter:
    """`doing` completes "Could not ...", as in 'click #save'. One that `heals` may change `query`."""

    def __init__(
        self,
        window: Window,
        query: Query,
        doing: str,
        timeout: Timeout,
        *,
        heals: bool = True,
        acts: bool = False,
    ) -> None:
        self.window = window
        self.query = query
        self.doing = doing
        self.acts = acts
        """Whether it acts on its element, as a click does, and does not check or read it."""
        self.deadline = Deadline(window.visit.seconds(timeout))
        self.log: list[str] = []
        self.absent = False
        """The last look found no element, or no frame to look in."""
        self.unloaded: str | None = None
        """The address in whose place the last look met the browser's error page."""
        self.notes: list[str] = []
        """What the healer has to say if the wait fails."""
        self._pages: set[str] = set()
        self._healer = window.visit.looks.healer if heals else None
        self._prepared = False

    @property
    def restarted(self) -> bool:
        """Whether another window has taken the first one's place during this wait."""
        return len(self._pages) > 1

    def note_count(self) -> None:
        """Tell the healer that this wait counts, or checks for absence, and so takes its query as written."""
        if healer := self.window.visit.looks.healer:
            healer.note_count(self)

    def timeout(self) -> UiTimeout:
        return UiTimeout(f"Could not {self.doing} within {self.deadline}.{self.told()}")

    def told(self, *findings: str) -> str:
        """The lines under a timeout's first."""
        lines = [*findings, *self.log]
        if self.unloaded:
            lines.append(
                f"the browser could not load {shorten(self.unloaded, 300)}, and shows its error page"
            )
        elif NOTHING in lines:
            lines += self._explain_miss()
        return "".join(f"\n  {line}" for line in [*lines, *self.notes])

    def _explain_miss(self) -> list[str]:
        asker = Waiter(self.window, self.query, self.doing, 0, heals=False)
        with suppress(UiError):  # the wait's own failure matters more
            if (place := asker.place()) and (answer := asker.ask(place, "explain")) and answer["value"]:
                return list(convert(answer["value"], Miss).lines(self.query.steps))
        return []

    def tries(self) -> Iterator[None]:
        if self._healer and not self._prepared:
            self._prepared = True
            self._healer.prepare(self)
        yield
        while not self.deadline.expired or self._has_healed():
            yield

    def _has_healed(self) -> bool:
        if self._healer and self._healer.heal(self):
            self.deadline = Deadline(self.deadline.seconds)
            self._healer.prepare(self)
            return True
        self._healer = None
        return False

    def until(self, op: str, **fields: Any) -> tuple[Place, Any]:
        for _ in self.tries():
            if (place := self.place()) and (answer := self.ask(place, op, **fields)):
                return place, answer["value"]
        raise self.timeout()

    def document(self) -> tuple[Page, Frame, Context]:
        """The query's frame, with the page's own world."""
        for _ in self.tries():
            if (place := self.place(search=False)) and (own := place.frame.own):
                return place.page, place.frame, own
        raise self.timeout()

    def watch(self, probe: str, argument: str | None = None, *, every: bool = False) -> Iterator[Seen]:
        """What the page shows now, and again whenever that changes, until the deadline."""
        answered: Context | None = None
        for _ in self.tries():
            if not (place := self.place(search=bool(self.query.steps))):
                if self.absent and self.query.steps:
                    yield Seen(0, 0 if probe == "count" else [] if every else None)
                continue
            changed = place.context is answered
            if answer := self.ask(
                place, "watch", probe=probe, argument=argument, every=every, changed=changed
            ):
                answered, self.log = place.context, []
                seen = Seen(**answer["value"])
                if probe == "unseen" and seen.count and not seen.value and place.outer:
                    seen, answered = self._with_frames_seen(place, seen), None
                yield seen

    def _with_frames_seen(self, place: Place, seen: Seen) -> Seen:
        """What is in a frame can be seen only if the frame can."""
        for outer, path in self.frames_around(place):
            answer = self.ask(outer, "watch", steps=path, probe="unseen", ms=0)
            if reason := answer["value"]["value"] if answer else "it is still loading":
                place.page.wait(lambda: False, _PAUSE)
                return Seen(1, f"its frame cannot be seen: {reason}", seen.element)
        return seen

    def frames_around(self, place: Place) -> Iterator[tuple[Place, list[Wire]]]:
        """Each enclosing document, from the inside out, with the steps to its iframe."""
        for path in reversed(self.query.frames):
            assert place.outer
            place = place.outer
            yield place, steps.wire(path)

    def place(self, *, search: bool = True) -> Place | None:
        """Where the query's frames lead. None, after a pause, if they lead nowhere yet."""
        page = self.window.page()
        page.check_no_dialog()
        self._pages.add(page.id)
        self.absent, self.unloaded = False, None
        try:
            place = self._enter(page, page.frames.main, None)
            for path in self.query.frames:
                place = place and self._descend(self._searched(place), path)
            if place and search:
                self._searched(place)
            if not place:
                page.wait(lambda: False, min(_PAUSE, self.deadline.remaining))
        except Interrupted as error:
            self.log = [str(error)]
            return None
        return place

    def _enter(self, page: Page, frame: Frame, outer: Place | None) -> Place | None:
        if not (frame.isolated and frame.own):
            page.wait(lambda: frame.isolated and frame.own, _PAUSE * 5 if outer else _SLICE)
        if not (context := frame.isolated) or not (own := frame.own):
            self.log = ["the page is still loading"]
            return None
        self.unloaded = frame.url if frame.is_error_page else None
        return Place(page, frame, context, outer, own.origin)

    def _searched(self, place: Place) -> Place:
        if not place.context.searched and "DOMContentLoaded" in place.frame.reached:
            shadow.share_closed_roots(
                place.page, place.frame, place.context, self.deadline.remaining + _GRACE
            )
        return place

    def _descend(self, place: Place, path: steps.Steps) -> Place | None:
        held = self.ask(place, "hold", steps=steps.wire(path), ms=0, purpose="frame")
        if not held:
            self.log = [f"found no frame {steps.show(path)}"]
            return None
        node = self.take(place)
        if "frameId" in node:
            frame = place.page.frames[node["frameId"]]
            if not frame.is_blank or not held["value"]["loads"]:
                return self._enter(place.page, frame, place)
        self.log = [f"the frame {steps.show(path)} has not loaded"]
        return None

    def take(self, place: Place) -> Wire:
        """The protocol's description of the element that the page holds for us."""
        page, session = place.page, place.context.session
        taken = page.finish(page.run(place.context, "() => __tiercelWorld.take()", returnByValue=False))
        reference = {"objectId": taken["result"]["objectId"]}
        described = page.send("DOM.describeNode", reference, session)
        page.send("Runtime.releaseObject", reference, session)
        node: Wire = page.finish(described)["node"]
        return node

    def element(self, purpose: str = "") -> tuple[Place, int, Wire]:
        """The query's one element, by the protocol's id for it."""
        for _ in self.tries():
            place, about = self.until("hold", purpose=purpose)
            try:
                return place, self.take(place)["backendNodeId"], about
            except (Interrupted, CdpError) as error:
                self.log = [str(error)]
        raise self.timeout()

    def ask(self, place: Place, op: str, **fields: Any) -> Wire | None:
        """One request of `js/world/index.js`. None if the page is not ready for it."""
        page, context = place.page, place.context
        ms = min(self.deadline.remaining, _SLICE if context.searched else _PAUSE) * 1000
        request = {"op": op, "steps": steps.wire(self.query.steps), "ms": ms, **fields}
        reply = page.run(context, "(request) => __tiercelWorld.run(request)", request)
        try:
            if not page.wait(lambda: reply.done, self.deadline.remaining + _GRACE):
                self.log = ["the page does not answer: its script is busy, or a navigation has not finished"]
                raise self.timeout()
            answer: Wire = returned(page.finish(reply))
        except Interrupted as error:
            self.log = [str(error)]
            self.await_successor(page, place.frame, context)
            return None
        finally:
            if not reply.done:  # or it would act later, behind the test's back
                page.run(context, "() => __tiercelWorld.settle(false)")
        if "refusal" in answer:
            raise UiError(f"Could not {self.doing}: {answer['refusal']}.")
        if "waiting" not in answer:
            return answer
        self.log, self.absent = answer["waiting"] or self.log, answer.get("absent", False)
        if self.absent and request["ms"] >= _SLICE * 1000:
            context.searched = False  # a script may have parsed a closed root into being
        return None

    def await_successor(self, page: Page, frame: Frame, gone: Context) -> None:
        """An error may come before the events that tell of the next document."""
        page.connection.wait(lambda: gone not in (frame.isolated, frame.own) or page.is_gone, _PAUSE * 5)
