"""One wait: it polls a document until it gets an answer, across navigations, and logs what it last saw."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Protocol

from msgspec import Struct, convert

from tiercel.core.text import shorten
from tiercel.core.waiting import Deadline
from tiercel.ui.automation import queries
from tiercel.ui.automation.misses import Miss
from tiercel.ui.automation.queries import Query
from tiercel.ui.automation.window import Window
from tiercel.ui.backend.frames import Element, Frame, World
from tiercel.ui.backend.page import Page
from tiercel.ui.backend.recording import running_step
from tiercel.ui.errors import Interrupted, ProtocolError, UiError, UiTimeout
from tiercel.ui.js import Json
from tiercel.ui.state.current_test import Timeout

__tracebackhide__ = True

_SLICE = 0.5
"""The page waits this long on its own before the path through the frames is checked again."""
_GRACE = 3.0
"""A busy page gets this long past the deadline to give its last answer."""
_PAUSE = 0.01
_TAKE = "() => __tiercelWorld.take()"
NOTHING = "found no element"


class Place(Struct, frozen=True):
    """The document that a query's frames lead to."""

    page: Page
    frame: Frame
    world: World
    """The isolated world of the frame's document."""
    outer: "Place | None" = None
    origin: str = ""

    def lineage(self) -> Iterator["Place"]:
        """This place, and then each enclosing one."""
        yield self
        if self.outer:
            yield from self.outer.lineage()


class Seen(Struct, frozen=True):
    """One reading of a probe in `js/world/probes.js`."""

    count: int
    value: Any = None
    element: str = ""
    secret: bool = False
    unknown_frame: bool = False
    """Its iframe is missing, and this test has never found it. So nothing is known of what it holds."""


class Healing(Protocol):
    """What a wait needs from `healing`."""

    def prepare(self, waiter: "Waiter") -> None:
        """Called before the first attempt. It may change the query."""

    def heal(self, waiter: "Waiter") -> bool:
        """Called at the deadline. Returns whether it changed the query, which starts the wait again."""


class Waiter:
    """`doing` completes "Could not ...", as in "click #save". A `healer` may change `query`."""

    def __init__(
        self, window: Window, query: Query, doing: str, timeout: Timeout, healer: Healing | None = None
    ) -> None:
        self.window, self.query, self.doing = window, query, doing
        self.acts = False
        """Whether it acts on its element, as a click does, rather than checking or reading it."""
        self.deadline = Deadline(window.test.seconds(timeout))
        self.log: list[str] = []
        self.absent = False
        """The last attempt found no element, or no frame to look in."""
        self.unloaded: str | None = None
        """The URL that failed to load, if the last attempt found the browser's error page."""
        self.notes: list[str] = []
        """The healer's lines for the error message, if the wait fails."""
        self._pages: set[str] = set()
        self._unknown_frame = False
        self._healer, self._prepared = healer, False

    @property
    def restarted(self) -> bool:
        """Whether another window has replaced the first one during this wait."""
        return len(self._pages) > 1

    def timeout(self) -> UiTimeout:
        """The error to raise when the deadline has passed."""
        return UiTimeout(f"Could not {self.doing} within {self.deadline}.{self.details()}")

    def details(self, *findings: str) -> str:
        """The lines that follow the first line of a timeout's message."""
        lines = [*findings, *self.log]
        if self.unloaded:
            lines.append(f"the browser could not load {shorten(self.unloaded, 300)}, and shows an error page")
        elif NOTHING in lines:
            lines += self._explain_miss()
        return "".join(f"\n  {line}" for line in [*lines, *self.notes])

    def _explain_miss(self) -> list[str]:
        asker = Waiter(self.window, self.query, self.doing, 0)
        with suppress(UiError):  # the wait's own failure matters more
            if (place := asker.place()) and (answer := asker.ask(place, "explain")) and answer["value"]:
                return list(convert(answer["value"], Miss).lines(self.query.steps))
        return []

    def tries(self) -> Iterator[None]:
        """Yields once for each attempt: at least once, and then until the deadline."""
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
        """Repeat an operation of `js/world/index.js` until it succeeds."""
        for _ in self.tries():
            if self.acts and not fields.get("force"):
                self.window.clear_obstacles(self.deadline)
            if (place := self.place()) and (answer := self.ask(place, op, **fields)):
                return place, answer["value"]
        raise self.timeout()

    def document(self) -> tuple[Page, Frame, World]:
        """The query's page and frame, with the page's own world."""
        for _ in self.tries():
            if (place := self.place(search=False)) and (own := place.frame.own):
                return place.page, place.frame, own
        raise self.timeout()

    def watch(
        self, probe: str, argument: str | None = None, *, every: bool = False, clears: bool = True
    ) -> Iterator[Seen]:
        """What the page shows now, and again whenever that changes, until the deadline."""
        answered: World | None = None
        request = {"probe": probe, "argument": argument, "every": every}
        for _ in self.tries():
            if clears and not self.acts:
                self.window.clear_obstacles(self.deadline)
            if not (place := self.place(search=bool(self.query.steps))):
                if self.absent and self.query.steps:
                    nothing: Any = 0 if probe == "count" else [] if every else None
                    yield Seen(0, nothing, unknown_frame=self._unknown_frame)
                continue
            if answer := self.ask(place, "watch", **request, changed=place.world is answered):
                answered, self.log = place.world, []
                seen = Seen(**answer["value"])
                if probe == "unseen" and seen.count and not seen.value and place.outer:
                    seen, answered = self._with_frames_seen(place, seen), None
                yield seen

    def glance(self, probe: str, *, every: bool = False) -> Any:
        """The probe's first value."""
        for seen in self.watch(probe, every=every, clears=False):
            return seen.value
        raise self.timeout()

    def _with_frames_seen(self, place: Place, seen: Seen) -> Seen:
        """What is in a frame can be seen only if the frame can."""
        for outer, path in self.frames_around(place):
            answer = self.ask(outer, "watch", steps=path, probe="unseen", ms=0)
            if reason := answer["value"]["value"] if answer else "it is still loading":
                place.page.wait(lambda: False, _PAUSE)
                return Seen(1, f"its frame cannot be seen: {reason}", seen.element)
        return seen

    def frames_around(self, place: Place) -> Iterator[tuple[Place, list[Json]]]:
        """Each enclosing document, from the inside out, with the steps to its iframe."""
        for path in reversed(self.query.frames):
            assert place.outer
            place = place.outer
            yield place, queries.wire(path)

    def place(self, *, search: bool = True) -> Place | None:
        """Where the query's frames lead. None, after a short pause, if they lead nowhere yet."""
        page = self.window.page()
        page.test.modals.check_none_blocking()
        self._pages.add(page.handle)
        self.absent, self.unloaded = False, None
        try:
            place = self._enter(page, page.main, None)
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
        if not (world := frame.isolated) or not (own := frame.own):
            self.log = ["the page is still loading"]
            return None
        self.unloaded = frame.url if frame.is_error_page else None
        return Place(page, frame, world, outer, own.origin)

    def _searched(self, place: Place) -> Place:
        if not place.world.searched and "domcontentloaded" in place.frame.reached:
            place.world.reveal_closed_roots(self.deadline.remaining + _GRACE)
        return place

    def _descend(self, place: Place, path: queries.Steps) -> Place | None:
        held = self.ask(place, "hold", steps=queries.wire(path), ms=0, purpose="frame")
        shown, found = queries.show(path), self.window.test.frames_found
        if not held:
            self.log, self._unknown_frame = [f"found no frame {shown}"], shown not in found
            return None
        found.add(shown)
        frame = place.world.element(_TAKE).frame
        if frame and not (frame.is_blank and held["value"]["loads"]):
            return self._enter(place.page, frame, place)
        self.log = [f"the frame {shown} has not loaded"]
        return None

    def element(self, purpose: str = "") -> tuple[Place, Element, Json]:
        """A reference to the query's one element."""
        for _ in self.tries():
            place, about = self.until("hold", purpose=purpose)
            try:
                return place, place.world.element(_TAKE), about
            except (Interrupted, ProtocolError) as error:
                self.log = [str(error)]
        raise self.timeout()

    def ask(self, place: Place, op: str, **fields: Any) -> Json | None:
        """Send one request to `js/world/index.js`. None if the page is not ready for it."""
        page, world = place.page, place.world
        ms = min(self.deadline.remaining, _SLICE if world.searched else _PAUSE) * 1000
        request = {"op": op, "steps": queries.wire(self.query.steps), "ms": ms, **fields}
        if page.test.settings.trace:
            request |= {"step": running_step(page.test), "aims": "steps" not in fields}
        reply = world.run("(request) => __tiercelWorld.run(request)", request)
        try:
            if not page.wait(lambda: reply.done, self.deadline.remaining + _GRACE):
                self.log = ["the page is not responding: its script is busy, or it is still navigating"]
                raise self.timeout()
            answer: Json = page.finish(reply).value()
        except Interrupted as error:
            self.log = [str(error)]
            self.await_successor(page, place.frame, world)
            return None
        finally:
            if not reply.done:  # cancel it, or it could still act after the test has moved on
                world.run("() => __tiercelWorld.settle(false)")
        if "refusal" in answer:
            raise UiError(f"Could not {self.doing}: {answer['refusal']}.")
        if "waiting" not in answer:
            return answer
        self.log, self.absent = answer["waiting"] or self.log, answer.get("absent", False)
        if self.absent and request["ms"] >= _SLICE * 1000:
            world.searched = False  # a script may have added a closed root from HTML
        return None

    def await_successor(self, page: Page, frame: Frame, gone: World) -> None:
        """Wait briefly for the next document: an error may arrive before the news of it."""
        page.idle(lambda: gone not in (frame.isolated, frame.own) or page.is_gone, _PAUSE * 5)
