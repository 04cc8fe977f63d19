"""Pictures of a page or of one element."""

import base64
from functools import partial
from pathlib import Path
from typing import Any

from tiercel.core.errors import Unproven
from tiercel.core.files import write_atomically
from tiercel.core.waiting import Deadline
from tiercel.ui.connection import Reply, Wire
from tiercel.ui.errors import CdpError, Interrupted, UiError, UiTimeout
from tiercel.ui.frames import Frame
from tiercel.ui.page import Page
from tiercel.ui.waiter import Place, Waiter

__tracebackhide__ = True


def capture(page: Page, seconds: float, clip: Wire | None = None, *, beyond: bool = False) -> bytes:
    params: Wire = {"format": "png", "optimizeForSpeed": True, "captureBeyondViewport": beyond}
    if clip:
        params["clip"] = {**clip, "scale": 1}
    frame, deadline = page.frames.main, Deadline(seconds)
    while True:
        # A picture that was asked of a document which then went away never comes.
        documents, reply = frame.documents, page.send("Page.captureScreenshot", params)
        page.wait(partial(_is_over, reply, frame, documents), deadline.remaining)
        if reply.done:
            return base64.b64decode(page.finish(reply)["data"])
        if deadline.expired:
            raise UiTimeout(f"The page drew nothing within {deadline}. It may be busy, or its window hidden.")


def _is_over(reply: Reply, frame: Frame, documents: int) -> bool:
    return reply.done or frame.documents != documents


def of_page(waiter: Waiter, full_page: bool) -> bytes:
    problem = ""
    for _ in waiter.tries():
        page, _, _ = waiter.document()
        try:
            clip = page.call("Page.getLayoutMetrics")["cssContentSize"] if full_page else None
            return capture(page, page.visit.navigation_timeout, clip, beyond=full_page)
        except (Interrupted, CdpError) as error:  # between two documents there is nothing to draw
            problem = str(error)
            waiter.until("frame")
    raise Unproven(f"This target cannot take a screenshot: {problem}.")


def box_in_window(waiter: Waiter) -> dict[str, float] | None:
    return _in_window(waiter, *waiter.until("measure"))


def boxes_in_window(waiter: Waiter) -> list[dict[str, float]]:
    """Of all that the query finds now, and that are visible."""
    place = waiter.place()
    if not place or not (answer := waiter.ask(place, "boxes")):
        return []
    return [lifted for box in answer["value"] if (lifted := _in_window(waiter, place, box))]


def _in_window(waiter: Waiter, place: Place, box: Any) -> dict[str, float] | None:
    for outer, path in waiter.frames_around(place):
        answer = box and waiter.ask(outer, "measure", steps=path, inner=box)
        box = answer and answer["value"]
    return dict(box) if box else None


def of_element(waiter: Waiter) -> bytes:
    place, _ = waiter.until("reveal")
    if not (box := box_in_window(waiter)):
        raise UiError(f"Could not {waiter.doing}: it is not visible.")
    view = place.page.call("Page.getLayoutMetrics")["cssVisualViewport"]
    fits = (
        min(
            box["x"],
            box["y"],
            view["clientWidth"] - box["x"] - box["width"],
            view["clientHeight"] - box["y"] - box["height"],
        )
        > -1
    )
    clip = {**box, "x": box["x"] + view["pageX"], "y": box["y"] + view["pageY"]}
    return capture(place.page, place.page.visit.navigation_timeout, clip, beyond=not fits)


def outlining(waiter: Waiter) -> bytes:
    """A window's worth of the page, with the element marked. Nothing is scrolled."""
    from tiercel.visual import marks

    box, page = box_in_window(waiter), waiter.window.page()
    seconds = page.visit.navigation_timeout
    if not box:
        return capture(page, seconds)
    view = page.call("Page.getLayoutMetrics")["cssVisualViewport"]
    width, height = view["clientWidth"], view["clientHeight"]
    left = 0 if 0 <= box["x"] < width else max(box["x"] - width / 2, -view["pageX"])
    top = 0 if 0 <= box["y"] < height else max(box["y"] - height / 2, -view["pageY"])
    clip = {"x": view["pageX"] + left, "y": view["pageY"] + top, "width": width, "height": height}
    picture = capture(page, seconds, clip, beyond=bool(left or top))
    return marks.outlined(picture, (box["x"] - left, box["y"] - top, box["width"], box["height"]), width)


def save(picture: bytes, path: str | Path | None) -> bytes:
    if path:
        write_atomically(Path(path), picture)
    return picture
