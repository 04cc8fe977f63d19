"""Input for an element: get it ready, send real events, and try again only if they provably missed it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

from tiercel.ui import navigation
from tiercel.ui.connection import Reply, Wire
from tiercel.ui.errors import DialogOpen, Interrupted, UiTimeout
from tiercel.ui.page import Page
from tiercel.ui.waiter import Place, Waiter

__tracebackhide__ = True

_tokens = count(1)
_LONGEST_REPORT = 1.0
"""The guard's report may trail the news of a dialog by this much."""


def deliver(
    page: Page, send: Callable[[], Sequence[Reply]], place: Place | None = None, token: int = 0
) -> str | None:
    """Send input, and wait until the page has dealt with it. Returns why it missed, if a guard says so."""
    places = list(place.lineage()) if place else []
    frames = [one.frame for one in places] or [page.frames.main]
    documents = [frame.documents for frame in frames]
    contexts = [one.context for one in places] or list(filter(None, [page.frames.main.isolated]))
    if token and (leaving := next((frame for frame in frames if frame.requested), None)):
        navigation.follow(page, leaving, leaving.documents)  # input could be lost between the two documents
        return "the page was navigating"
    if not token:
        _await_first_paint(page)
    strays, verdicts = page.strays, []
    try:
        try:
            page.marks_presses = token > 0 and page.browser.launched
            _await_all(page, send())
        finally:
            page.marks_presses = False
            # The answers also come after the page's news of any navigation that the input asked for.
            verdicts = [
                page.run(context, "(expected) => __tiercelWorld.settle(expected)", index == 0 and token > 0)
                for index, context in enumerate(contexts)
                if not (token and page.settled == token)
            ]
        _await_all(page, verdicts)
        misses = [verdict.result.get("result", {}).get("value") for verdict in reversed(verdicts)]
        if miss := next(filter(None, misses), None):
            return str(miss)
        was_left = token and verdicts and verdicts[0].error and contexts[0].session in page.sessions
        if place and was_left and _missed_its_document(place, token, strays):
            return "the page navigated before the input reached it"
        for frame, before in zip(frames, documents, strict=True):
            navigation.follow(page, frame, before)
    except (DialogOpen, Interrupted) as error:
        # Input that opens a dialog has done its work. So has input that closes its window.
        if not token or page.closed or page.connection.wait(lambda: page.delivered == token, _LONGEST_REPORT):
            return None
        if isinstance(error, DialogOpen):
            raise
        raise Interrupted(
            f"The input may not have reached the page, and is not sent twice: {error}."
        ) from None
    return None


def _await_first_paint(page: Page) -> None:
    """A browser that we did not launch drops input until then, and only a guard would notice."""
    context = page.frames.main.isolated
    if context and not (context.painted or page.browser.launched):
        reply = page.run(context, "() => __tiercelWorld.firstPaint()")
        page.wait(lambda: reply.done, page.visit.navigation_timeout)
        context.painted = True


def _missed_its_document(place: Place, token: int, strays: int) -> bool:
    """Whether that is certain. The guard's report is lost if another process takes the frame over."""
    page, frame = place.page, place.frame

    def is_known() -> object:
        successor = frame.isolated is not place.context and frame.own
        stayed = page.browser.launched and successor and successor.origin == place.origin
        return page.delivered == token or page.strays > strays or stayed

    if not page.wait(is_known, _LONGEST_REPORT):
        raise Interrupted("the page navigated at that very moment")
    return page.delivered != token


def _await_all(page: Page, replies: Sequence[Reply]) -> None:
    seconds = page.visit.navigation_timeout
    if not page.wait(lambda: all(reply.done for reply in replies), seconds):
        raise UiTimeout(
            f"The page has not dealt with the input within {seconds:g} s: it is busy, or is navigating."
        )
    for reply in replies:
        if reply.error and reply.method.startswith("Input."):
            with suppress(Interrupted):
                page.finish(reply)


def with_pointer(
    waiter: Waiter, kind: str | None, send: Callable[[Page, float, float], Sequence[Reply]], **fields: Any
) -> bool:
    """`kind` names the events to guard. False if the element is already `checked` as wanted."""
    for attempt, _ in enumerate(waiter.tries()):
        token = next(_tokens) if kind else 0
        request = {"kind": kind, "token": token, **fields}
        realign = {"align": attempt - 1} if attempt and waiter.query.frames else {}
        place, point = waiter.until("point", **request, **realign)
        if point is None:
            return False
        if not point["guarded"]:
            token, request["kind"] = 0, None
        found = f"found 1 element: {point['element']}"
        outside = _lift(waiter, place, point, request)
        if "problem" in outside:
            deliver(place.page, list, place)
            miss = outside["problem"]
        else:
            miss = deliver(place.page, partial(send, place.page, outside["x"], outside["y"]), place, token)
        if not miss:
            return True
        waiter.log = [found, miss]
    raise waiter.timeout()


def _lift(waiter: Waiter, place: Place, point: Wire, request: Wire) -> Wire:
    """A point of a frame's document as a point of the window, or the `problem` with it."""
    for outer, path in waiter.frames_around(place):
        answer = waiter.ask(outer, "throughFrame", **request, steps=path, x=point["x"], y=point["y"], ms=0)
        point = answer["value"] if answer else {"problem": "its frame is not visible"}
        if "problem" in point:
            break
    return point


def with_focus(waiter: Waiter, op: str, send: Callable[[Page], Sequence[Reply]], **fields: Any) -> Wire:
    """Returns what the page said of the element."""
    for _ in waiter.tries():
        if op == "focus":  # a guard cannot tell a key that was dropped from one that the browser took
            _await_first_paint(waiter.window.page())
        token = next(_tokens)
        place, about = waiter.until(op, token=token, **fields)
        sender = partial(_change_in_page, place) if about.get("inPage") else partial(send, place.page)
        try:
            miss = deliver(place.page, sender, place, token if "element" in about else 0)
        except Interrupted as error:
            if op != "fill" or place.page.is_gone:
                raise
            miss = str(error)  # the document that may have had the text is gone, and the text with it
        if not miss:
            return dict(about)
        waiter.log = [f"found 1 element: {about['element']}", miss]
    raise waiter.timeout()


def _change_in_page(place: Place) -> list[Reply]:
    return [place.page.run(place.context, "() => __tiercelWorld.makeChange()", userGesture=True)]
