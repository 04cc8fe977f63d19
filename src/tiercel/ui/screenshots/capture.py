"""Screenshots and bounding boxes of a page or an element."""

import math
from pathlib import Path
from typing import Any

from tiercel.core.errors import Unproven
from tiercel.core.files import write_atomically
from tiercel.ui.automation.waiter import Place, Waiter
from tiercel.ui.backend.page import Rect
from tiercel.ui.errors import Interrupted, ProtocolError, UiError

__tracebackhide__ = True


def of_page(waiter: Waiter, full_page: bool) -> bytes:
    """A PNG of the viewport, or of the whole page."""
    problem = ""
    for _ in waiter.tries():
        page, _, _ = waiter.document()
        try:
            clip = page.layout()[1] if full_page else None
            return page.screenshot(page.test.navigation_timeout, clip, beyond=full_page)
        except (Interrupted, ProtocolError) as error:  # between two documents there is nothing to capture
            problem = str(error)
            waiter.until("frame")
    raise Unproven(f"This target cannot take a screenshot: {problem}.")


def box_in_window(waiter: Waiter) -> dict[str, float] | None:
    """The element's box in window coordinates, or None if it is not visible."""
    return _in_window(waiter, *waiter.until("measure"))


def boxes_in_window(waiter: Waiter) -> list[dict[str, float]]:
    """The boxes of all visible elements that the query matches now."""
    place = waiter.place()
    if not place or not (answer := waiter.ask(place, "boxes")):
        return []
    return [lifted for box in answer["value"] if (lifted := _in_window(waiter, place, box))]


def _in_window(waiter: Waiter, place: Place, box: Any) -> dict[str, float] | None:
    for outer, path in waiter.frames_around(place):
        answer = box and waiter.ask(outer, "measure", steps=path, inner=box)
        box = answer and answer["value"]
    return dict(box) if box else None


def enclosing(box: dict[str, float]) -> dict[str, float]:
    """The smallest box of whole pixels around this one, ignoring rounding errors."""
    x, y = math.floor(box["x"] + 1e-3), math.floor(box["y"] + 1e-3)
    right, bottom = math.ceil(box["x"] + box["width"] - 1e-3), math.ceil(box["y"] + box["height"] - 1e-3)
    return {"x": x, "y": y, "width": right - x, "height": bottom - y}


def of_element(waiter: Waiter, *, whole_pixels: bool = False) -> bytes:
    """A PNG of the element, after scrolling it into view."""
    place, _ = waiter.until("reveal")
    if not (box := box_in_window(waiter)):
        raise UiError(f"Could not {waiter.doing}: it is not visible.")
    box = enclosing(box) if whole_pixels else box
    view, _ = place.page.layout()
    x, y, width, height = box["x"], box["y"], box["width"], box["height"]
    fits = min(x, y, view.width - x - width, view.height - y - height) > -1
    clip = Rect(view.x + x, view.y + y, width, height)
    return place.page.screenshot(place.page.test.navigation_timeout, clip, beyond=not fits)


def outlining(waiter: Waiter) -> bytes:
    """A viewport-sized PNG with the element outlined. Nothing is scrolled."""
    from tiercel.visual import marks

    box, page = box_in_window(waiter), waiter.window.page()
    seconds = page.test.navigation_timeout
    if not box:
        return page.screenshot(seconds)
    view, _ = page.layout()
    left = 0 if 0 <= box["x"] < view.width else max(box["x"] - view.width / 2, -view.x)
    top = 0 if 0 <= box["y"] < view.height else max(box["y"] - view.height / 2, -view.y)
    clip = Rect(view.x + left, view.y + top, view.width, view.height)
    picture = page.screenshot(seconds, clip, beyond=bool(left or top))
    return marks.outlined(picture, (box["x"] - left, box["y"] - top, box["width"], box["height"]), view.width)


def save(picture: bytes, path: str | Path | None) -> bytes:
    """Write the image if there is a path, and return it."""
    if path:
        write_atomically(Path(path), picture)
    return picture
