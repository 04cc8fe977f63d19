"""Reads an X screen until there is something to see."""

import struct
import time
from collections.abc import Callable

from PIL import Image, ImageChops

from tiercel.core.errors import Unproven
from tiercel.core.waiting import Deadline, parse_duration
from tiercel.hosts.place import Location

_STILL_FOR = 0.5
_MOST_MOVING = 0.001
"""The share of the screen that may go on changing, for a caret or a spinner."""
_RAW_MODES = {(32, 0): "BGRX", (32, 1): "XRGB", (24, 0): "BGR", (16, 0): "BGR;16"}


def decode_xwd(data: bytes) -> Image.Image:
    """The image in an X window dump, which is how Xvfb stores its screen."""
    header = struct.unpack_from(">25I", data)
    header_size, width, height, byte_order = header[0], header[4], header[5], header[7]
    bits, stride, colours = header[11], header[12], header[19]
    if (bits, byte_order) not in _RAW_MODES:
        raise Unproven(f"A screen of {bits} bits per pixel cannot be captured. Use a depth of 24.")
    pixels = data[header_size + 12 * colours :]
    return Image.frombytes("RGB", (width, height), pixels, "raw", _RAW_MODES[bits, byte_order], stride)


def _moved(before: Image.Image, after: Image.Image) -> bool:
    same = ImageChops.difference(before, after).convert("L").histogram()[0]
    return same < (1 - _MOST_MOVING) * after.width * after.height


def wait_for_picture(
    screen: Location,
    subject: str,
    until: Callable[[Image.Image], object] | None,
    timeout: float | str,
    alive: Callable[[], None] = lambda: None,
) -> Image.Image:
    """The screen once `until` accepts it, or else once it is still and not blank. `alive` may raise."""
    deadline = Deadline(parse_duration(timeout))
    settled: Image.Image | None = None
    since, saw = 0.0, ""
    for _ in deadline.attempts():
        alive()
        picture = decode_xwd(screen.read())
        if settled is None or _moved(settled, picture):
            settled, since = picture, time.monotonic()
        if until:
            saw = "" if until(picture) else "showed a picture that `until` did not accept"
        elif picture.getcolors(1):
            saw = "was blank"
        else:
            saw = "" if time.monotonic() - since >= _STILL_FOR else "was still changing"
        if not saw:
            return picture
    raise AssertionError(f"No picture of {subject} within {deadline}.\n  the screen last {saw}")
