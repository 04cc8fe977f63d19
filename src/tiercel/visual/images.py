"""Image files as arrays of pixels, and back."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from tiercel.core.errors import UsageError

Pixels = NDArray[np.uint32]
"""Rows of pixels, each with the bytes R, G, B and A."""
Mask = NDArray[np.bool_]

MOST_PIXELS = 80_000_000
_LONGEST_SIDE = 500_000
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF")


def opened(data: bytes, name: str) -> Image.Image:
    """Open an image and check its size. Only the header is read."""
    try:
        with warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(data), formats=_FORMATS)
        if image.width * image.height <= MOST_PIXELS and max(image.size) <= _LONGEST_SIDE:
            return image
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        pass
    except (UnidentifiedImageError, OSError, ValueError):
        if data.startswith(b"version https://git-lfs"):
            raise UsageError(f'{name}: is a Git LFS pointer, not an image. Run "git lfs pull".') from None
        raise UsageError(f"{name}: is not an image. Give a PNG, JPEG, WebP, BMP or GIF file.") from None
    raise UsageError(
        f"{name}: has more than the limit of {MOST_PIXELS:,} pixels, or of {_LONGEST_SIDE:,} on a side. "
        "Compare a part of it."
    )


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, SyntaxError, IndexError, EOFError, struct.error) as error:
        raise UsageError(f"{name}: is damaged ({error}). Save or take it again.") from None


def check_whole(image: Image.Image, name: str) -> None:
    """Raise `UsageError` if the image is damaged. A PNG's checksums show that without decoding."""
    with _reading(name):
        (image.verify if image.format == "PNG" else image.load)()


def decoded(image: Image.Image, name: str) -> Image.Image:
    """Load the pixels of a still image."""
    with _reading(name):
        if getattr(image, "is_animated", False) and image.format != "MPO":  # a photo, with its preview
            raise UsageError(
                f"{name}: is animated, and only its first frame would be seen. Give a still image."
            )
        image.load()
    return image


class Rows:
    """An image's top left corner, as pixels a few rows at a time. A whole copy costs as much as decoding."""

    def __init__(self, image: Image.Image, shape: tuple[int, int]) -> None:
        self._image, self.shape = image, shape

    def __getitem__(self, rows: slice) -> Pixels:
        top, bottom, _ = rows.indices(self.shape[0])
        return pixels_of(self._image.crop((0, top, self.shape[1], bottom)))


def pixels_of(image: Image.Image) -> Pixels:
    """The image as an array of RGBA pixels."""
    if image.mode == "I;16":  # Pillow would clip all but the darkest greys to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.mode == "RGB" and "transparency" not in image.info:
        data = image.tobytes("raw", "RGBX")  # Pillow keeps RGB padded with 255, so this converts nothing
    else:
        data = (image if image.mode == "RGBA" else image.convert("RGBA")).tobytes()
    return np.frombuffer(data, np.uint32).reshape(image.height, image.width)


def channels(pixels: Pixels) -> NDArray[np.uint8]:
    """The same memory, with one more axis for R, G, B and A."""
    return pixels.view(np.uint8).reshape(*pixels.shape, 4)


def png_of(image: Image.Image, compression: int = 3) -> bytes:
    """Encode the image as a PNG."""
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=compression)
    return file.getvalue()
