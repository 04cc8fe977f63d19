"""What is put on a screenshot: masks, an outline, and the version of a baseline."""

import io
import math
import zlib
from collections.abc import Iterable

from PIL import Image, ImageDraw

from tiercel.core.formats import check_format
from tiercel.visual import images

Box = tuple[float, float, float, float]
"""x, y, width and height."""

FORMAT = 1
MASK = "#ff00ff"
_KEY = "tiercel-format"
_HEADER = 33
"""A PNG's signature and its IHDR chunk."""


def _drawn(png: bytes, boxes: Iterable[Box], width: float, fill: str | None, outline: str | None) -> bytes:
    image = Image.open(io.BytesIO(png)).convert("RGB")
    scale, pen = image.width / width, ImageDraw.Draw(image)
    for x, y, across, down in boxes:
        if across > 0 and down > 0:
            right, bottom = math.ceil((x + across) * scale), math.ceil((y + down) * scale)
            pen.rectangle(
                (math.floor(x * scale), math.floor(y * scale), right - 1, bottom - 1), fill, outline, 3
            )
    return images.png_of(image)


def masked(png: bytes, boxes: Iterable[Box], width: float, color: str = MASK) -> bytes:
    """Paint over the boxes.

    `width` is the picture's width in the boxes' units: a dense screen has several pixels to each.
    """
    return _drawn(png, boxes, width, color, None)


def outlined(png: bytes, box: Box, width: float) -> bytes:
    """Draw a red frame around the box."""
    x, y, across, down = box
    return _drawn(png, [(x - 4, y - 4, across + 8, down + 8)], width, None, "#ff0000")


def stamped(png: bytes) -> bytes:
    """Add the format's version in a text chunk.

    Nothing is re-encoded, so equal screenshots stay equal bytes.
    """
    chunk = f"tEXt{_KEY}\0{FORMAT}".encode()
    return b"".join(
        [png[:_HEADER], (len(chunk) - 4).to_bytes(4), chunk, zlib.crc32(chunk).to_bytes(4), png[_HEADER:]]
    )


def check_stamp(png: bytes, name: str) -> None:
    """Refuse a newer format. A missing stamp is fine, since an optimizer may have stripped it."""
    found = images.opened(png, name).info.get(_KEY, str(FORMAT))
    check_format(int(found) if found.isdecimal() and len(found) < 10 else found, FORMAT, name)
