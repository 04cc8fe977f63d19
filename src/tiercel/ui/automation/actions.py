"""Sends input to an element once it is ready, and retries only if the input provably missed it."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

from tiercel.ui.automation.waiter import Place, Waiter
from tiercel.ui.backend.frames import Frame, World
from tiercel.ui.backend.input import Input, Sent
from tiercel.ui.backend.page import Page
from tiercel.ui.errors import DialogOpen, Interrupted, UiTimeout
from tiercel.ui.js import Json
from tiercel.ui.state.pending import Pending

__tracebackhide__ = True

_tokens = count(1)
_SETTLE = "(expected) => __tiercelWorld.settle(expected)"
_LONGEST_REPORT = 1.0
"""The guard's report may arrive this long after a dialog has opened."""
LONGEST_START = 1.0
"""A navigation that the page requested starts within this time, or was cancelled."""


def deliver(page: Page, send: Callable[[], Sent], place: Place | None = None, token: int = 0) -> str | None:
    """Send input, and wait until the page has handled it. Returns why it missed, if the guard says that it
    did."""
    places = list(place.lineage()) if place else []
    frames = [one.frame for one in places] or [page.main]
    documents = [frame.documents for frame in frames]
    worlds = [one.world for one in places] or list(filter(None, [page.main.isolated]))
    if token and (leaving := next((frame for frame in frames if frame.requested), None)):
        _follow(page, leaving, leaving.documents)  # input could be lost between the two documents
        return "the page was navigating"
    if not token:
        page.bring_to_front()
        _await_first_paint(page)
        _await_queued_tasks(page, worlds)
    strays, sent, verdicts = page.strays, list[Pending](), []
    try:
        try:
            page.input.guarded = token > 0
            sent = send()
            page.input.guarded = False  # an event handler may send input of its own during the wait
            _await_all(page, sent)
        finally:
            page.input.guarded = False
            # These replies also arrive after the news of any navigation that the input requested.
            if not (token and page.settled == token):
                verdicts = [world.run(_SETTLE, token > 0 and world is worlds[0]) for world in worlds]
        if not page.test.follows_input and _has_left(page, frames, token, verdicts):
            return None
        _await_all(page, verdicts)
        misses = [verdict.value() for verdict in reversed(verdicts)]
        if miss := next(filter(None, misses), None):
            return str(miss)
        if token and page.strays > strays and page.delivered != token:  # a handler's step ended the guard
            return "the press was blocked"
        was_left = token and verdicts and verdicts[0].error and not worlds[0].is_detached
        if place and was_left and _missed_its_document(place, token, strays):
            return "the page navigated before the input reached it"
        for frame, before in zip(frames, documents, strict=True) if page.test.follows_input else ():
            _follow(page, frame, before)
    except (DialogOpen, Interrupted) as error:
        # Input that opens a dialog has done its work. So has input that closes its window.
        if not token or page.closed or page.idle(lambda: page.has_taken(token, sent), _LONGEST_REPORT):
            return None
        if isinstance(error, DialogOpen):
            raise
        raise Interrupted(f"The input may not have reached the page, and is not resent: {error}.") from None
    return None


def _await_queued_tasks(page: Page, worlds: list[World]) -> None:
    """In a browser that we did not launch, input can overtake them."""
    if not page.launched and worlds:
        queued = worlds[0].run("() => __tiercelWorld.queuedTasks()")
        page.wait(lambda: queued.done, _LONGEST_REPORT)


def _has_left(page: Page, frames: list[Frame], token: int, verdicts: Sent) -> bool:
    """Whether the input arrived and began a navigation, which holds back the guard's answer."""

    def is_leaving() -> bool:
        return page.delivered == token and any(frame.requested for frame in frames)

    page.wait(lambda: is_leaving() or all(one.done for one in verdicts), page.test.navigation_timeout)
    return is_leaving()


def _follow(page: Page, frame: Frame, documents: int) -> None:
    """Wait for a navigation that input has triggered, so that the next step sees the new document."""
    seconds = page.test.load_timeout or page.test.navigation_timeout
    if frame.requested and not page.wait(lambda: frame.leaving or not frame.requested, LONGEST_START):
        frame.stay()
    if not page.wait(lambda: not frame.leaving, seconds):
        raise UiTimeout(f"A navigation got no response within {seconds:g} s.{pending_requests(page)}")
    if frame.documents != documents:  # a document that never stops loading can still be tested
        page.wait(lambda: "domcontentloaded" in frame.reached, page.test.timeout)


def pending_requests(page: Page) -> str:
    """Lines about the requests that have no response yet, for an error message."""
    return "".join(f"\n  waiting for {request!r}" for request in page.test.traffic.unanswered[:10])


def _await_first_paint(page: Page) -> None:
    """An attached browser drops input before its first paint, which only a guard would notice."""
    world = page.main.isolated
    if world and not (world.painted or page.launched):
        reply = world.run("() => __tiercelWorld.firstPaint()")
        page.wait(lambda: reply.done, page.test.navigation_timeout)
        world.painted = True


def _missed_its_document(place: Place, token: int, strays: int) -> bool:
    """Whether the input certainly missed. The guard's report is lost if the frame changes process."""
    page, frame = place.page, place.frame

    def is_known() -> object:
        successor = frame.isolated is not place.world and frame.own
        stayed = page.launched and successor and successor.origin == place.origin
        return page.delivered == token or page.strays > strays or stayed

    if not page.wait(is_known, _LONGEST_REPORT):
        raise Interrupted("the page navigated at the same moment")
    return page.delivered != token


def _await_all(page: Page, replies: Sent) -> None:
    seconds = page.test.navigation_timeout
    if not page.wait(lambda: all(reply.done for reply in replies), seconds):
        raise UiTimeout(f"The page did not handle the input within {seconds:g} s. It is busy or navigating.")
    for reply in replies:
        if reply.error and reply.is_input:
            with suppress(Interrupted):
                page.finish(reply)


def with_pointer(
    waiter: Waiter, kind: str | None, send: Callable[[Input, float, float], Sent], **fields: Any
) -> bool:
    """Send pointer input. `kind` names the events to guard. False if the element is already `checked` as
    wanted."""
    waiter.window.page().bring_to_front()
    fields["dragging"] = kind in (None, "hover") and bool(waiter.window.page().input.buttons)
    for attempt, _ in enumerate(waiter.tries()):
        token = next(_tokens) if kind else 0
        request = {"kind": kind, "token": token, **fields}
        realign = {"align": attempt - 1} if attempt and waiter.query.frames else {}
        place, point = waiter.until("point", **request, **realign)
        if point is None:
            return False
        if not point["guarded"]:
            token, request["kind"] = 0, None
        found, mouse = f"found 1 element: {point['element']}", place.page.input
        position, buttons = mouse.position, list(mouse.buttons)
        outside = _lift(waiter, place, point, request)
        if "problem" in outside:
            deliver(place.page, list, place)
            miss = outside["problem"]
        else:
            sender = partial(send, mouse, outside["x"], outside["y"])
            miss = deliver(place.page, sender, place, token)
        if not miss:
            return True
        if _note_miss(waiter, found, miss):  # put the mouse back where it was while the element matched
            mouse.buttons, moved = buttons, mouse.position != position
            fields["backedOff"] = moved or kind == "tap"
            if moved:
                deliver(place.page, partial(mouse.move, *position))
    raise waiter.timeout()


def _note_miss(waiter: Waiter, found: str, miss: str) -> bool:
    """Returns whether the element changed, which the pointer or the focus may have caused."""
    waiter.log = [found, miss]
    if changed := "no longer matched" in miss:  # the next attempts may find no element, which would hide this
        waiter.notes = [f"an earlier attempt {found}, but {miss}"]
    return changed or "its contents changed" in miss


def _lift(waiter: Waiter, place: Place, point: Json, request: Json) -> Json:
    """Convert a point in a frame to a point in the window, or return the `problem` with it."""
    for outer, path in waiter.frames_around(place):
        answer = waiter.ask(outer, "throughFrame", **request, steps=path, x=point["x"], y=point["y"], ms=0)
        point = answer["value"] if answer else {"problem": "its frame is not visible"}
        if "problem" in point:
            break
    return point


def with_focus(waiter: Waiter, op: str, send: Callable[[Input], Sent], **fields: Any) -> Json:
    """Focus the element and send input. Returns the page's description of the element."""
    waiter.window.page().bring_to_front()
    for _ in waiter.tries():
        if op == "focus":  # a guard cannot tell a key that was dropped from one that the browser took
            _await_first_paint(waiter.window.page())
        if not (fields.get("loose") or fields.get("force") or _frames_take_input(waiter)):
            continue
        token = next(_tokens)
        place, about = waiter.until(op, token=token, **fields)
        if about.get("needless"):
            return dict(about)
        sender = partial(_change_in_page, place) if about.get("inPage") else partial(send, place.page.input)
        try:
            miss = deliver(place.page, sender, place, token if "element" in about else 0)
        except Interrupted as error:
            if op != "fill" or place.page.is_gone:
                raise
            miss = str(error)  # a retry is safe: any text that arrived is gone with the old document
        if not miss:
            return dict(about)
        if _note_miss(waiter, f"found 1 element: {about['element']}", miss):
            fields["backedOff"] = True
    raise waiter.timeout()


def _frames_take_input(waiter: Waiter) -> bool:
    """A script can focus a field in an inert iframe, but a user cannot."""
    if not waiter.query.frames:
        return True
    place, _ = waiter.until("usable", needs={})
    around = waiter.frames_around(place)
    return all(waiter.ask(outer, "usable", steps=path, needs={"reachable": True}) for outer, path in around)


def _change_in_page(place: Place) -> Sent:
    return [place.world.run("() => __tiercelWorld.makeChange()", gesture=True)]
