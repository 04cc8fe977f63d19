"""How two images differ: how much, where, and as a picture."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from msgspec import Struct
from PIL import Image

from tiercel.config.healing import COLOR_DISTANCE
from tiercel.core.errors import UsageError
from tiercel.core.files import MIB, shown
from tiercel.core.verdicts import count
from tiercel.project.evidence import Evidence
from tiercel.visual import images, metric
from tiercel.visual.images import Mask, Rows

_LARGEST_FILE = 256 * MIB
_GAP = 16
"""Differences that are further apart than this are separate regions."""
_MOST_REGIONS = 5
_RED_AND_GREYS = [255, 0, 0, *(grey for grey in range(1, 256) for _ in "rgb")]


class Region(Struct, frozen=True):
    """A rectangle around nearby pixels that differ."""

    x: int
    y: int
    width: int
    height: int
    pixels: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height} at x={self.x}, y={self.y} ({count(self.pixels, 'pixel')})"


class Difference(Struct, frozen=True):
    """The result of comparing two images."""

    expected: bytes
    actual: bytes
    sizes: tuple[tuple[int, int], tuple[int, int]]
    pixels: int = 0
    """Those that only one of the images has count too."""
    where: Mask | None = None

    def is_within(self, allow_pixels: int) -> bool:
        """Whether the sizes match, and at most this many pixels differ."""
        return self.sizes[0] == self.sizes[1] and self.pixels <= allow_pixels

    def regions(self) -> list[Region]:
        """The regions that differ, largest first."""
        if self.where is None:
            return []
        found = []
        for top, bottom in _stretches(self.where.any(axis=1)):
            for left, right in _stretches(self.where[top:bottom].any(axis=0)):
                part = self.where[top:bottom, left:right]
                rows = np.flatnonzero(part.any(axis=1))
                first, last = int(rows[0]), int(rows[-1])
                found.append(Region(left, top + first, right - left, last - first + 1, int(part.sum())))
        return sorted(found, key=lambda region: -region.pixels)

    def told(self, allow_pixels: int) -> str:
        """Describe how much differs, and where."""
        (width, height), (other_width, other_height) = self.sizes
        share = self.pixels / (max(width, other_width) * max(height, other_height))
        amount = f"{count(self.pixels, 'pixel')} ({share * 100:.3g}%) differ{'s' * (self.pixels == 1)}"
        if self.sizes[0] != self.sizes[1]:
            lines = [f"The size is {other_width}x{other_height}, and should be {width}x{height}; {amount}."]
        else:
            lines = [f"{amount}, and {allow_pixels} may." if self.pixels else "No pixel differs."]
        regions = self.regions()
        lines += [f"  {region}" for region in regions[:_MOST_REGIONS]]
        if rest := regions[_MOST_REGIONS:]:
            lines.append(f"  and {count(len(rest), 'smaller region')}")
        return "\n".join(lines)

    def picture(self) -> bytes:
        """The expected image, pale, with the differences in red."""
        expected = images.opened(self.expected, "the expected image")
        height, width = expected.size[::-1] if self.where is None else self.where.shape
        # With a palette, there is a quarter as much to compress.
        drawn = Image.new("L", (width, height), 255)
        plain = expected if expected.mode == "RGB" else expected.convert("RGBA")
        drawn.paste(plain.convert("L").point(lambda grey: 204 + grey // 5))
        if self.where is not None:
            drawn.paste(0, mask=Image.fromarray(self.where))
        drawn.putpalette(_RED_AND_GREYS)
        return images.png_of(drawn)

    def keep(self, evidence: Evidence, prefix: str = "") -> list[Path]:
        """Write the expected, the actual and the difference image."""
        pictures = {"expected": self.expected, "actual": self.actual, "diff": self.picture()}
        return [evidence.write_bytes(f"{prefix}{name}.png", data) for name, data in pictures.items()]


def _stretches(hits: Mask | np.bool_) -> list[tuple[int, int]]:
    places = np.flatnonzero(hits)
    parts = np.split(places, np.flatnonzero(np.diff(places) > _GAP) + 1)
    return [(int(part[0]), int(part[-1]) + 1) for part in parts if part.size]


def compare(
    expected: bytes,
    actual: bytes,
    color_distance: float = COLOR_DISTANCE,
    names: tuple[str, str] = ("the expected image", "the actual image"),
) -> Difference:
    """Compare two encoded images. `names` are for errors."""
    one = images.opened(expected, names[0])
    if expected == actual:
        images.check_whole(one, names[0])
        return Difference(expected, actual, (one.size, one.size))
    other = images.opened(actual, names[1])
    with ThreadPoolExecutor(1) as beside:  # decoding dominates, and runs without the GIL
        decoding = beside.submit(images.decoded, other, names[1])
        where = _differing(images.decoded(one, names[0]), decoding.result(), color_distance)
    return Difference(expected, actual, (one.size, other.size), int(np.count_nonzero(where)), where)


def _differing(a: Image.Image, b: Image.Image, color_distance: float) -> Mask:
    height, width = max(a.height, b.height), max(a.width, b.width)
    if height * width > images.MOST_PIXELS:
        raise UsageError("The images are of such different shapes that they cannot be laid over each other.")
    shared = min(a.height, b.height), min(a.width, b.width)
    inside = metric.differing(Rows(a, shared), Rows(b, shared), color_distance)
    if a.size == b.size:
        return inside
    where = np.zeros((height, width), np.bool_)
    for image in (a, b):
        where[: image.height, : image.width] = True
    where[: shared[0], : shared[1]] = inside
    return where


def read_image(path: Path) -> bytes:
    """Read an image file, within the size limit."""
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise UsageError(f"{shown(path)}: is larger than the limit of {_LARGEST_FILE // MIB} MiB.")
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"{shown(path)}: cannot be read: {error.strerror}.") from None


def compare_files(expected: Path, actual: Path, color_distance: float = COLOR_DISTANCE) -> Difference:
    """Compare two image files."""
    return compare(read_image(expected), read_image(actual), color_distance, (shown(expected), shown(actual)))
