"""Which pixels differ, by the measure of pixelmatch 7.2.

Colours are compared in YIQ (Kotsarenko and Ramos, 2010), and anti-aliased pixels are left out
(Vysniauskas, 2009). The work goes band by band, which keeps it in the cache and skips what is unchanged.
"""

import numpy as np
from numpy.typing import NDArray

from tiercel.visual.images import Mask, Pixels, Rows, channels

Places = NDArray[np.intp]
"""Indexes into an image's pixels, laid end to end."""
Numbers = NDArray[np.float64]

_BLACK_TO_WHITE = 35215
_BAND = 1 << 17
_REACH = 2
"""The test for anti-aliasing looks at the neighbours of neighbours."""
_DX, _DY = np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y]).T


def differing(a: Pixels | Rows, b: Pixels | Rows, color_distance: float) -> Mask:
    """The pixels whose colours differ by more than `color_distance`, apart from anti-aliasing."""
    height, width = a.shape
    found = np.zeros(a.shape, np.bool_)
    rows = max(_BAND // width, 4)
    for start in range(0, height, rows):
        one, other = a[start : start + rows], b[start : start + rows]
        changed = np.flatnonzero((one != other).any(axis=1))
        if not changed.size:
            continue
        first, last = int(changed[0]), int(changed[-1]) + 1
        top, bottom = start + first, start + last
        found[top:bottom] = _far_apart(one[first:last], other[first:last], top * width, color_distance)
        above = max(top - _REACH, 0)
        around = slice(above, bottom + _REACH)
        suspects = np.zeros_like(found[around])
        suspects[top - above : bottom - above] = found[top:bottom]
        if suspects.any():
            found[around].ravel()[_anti_aliased(a[around], b[around], suspects, above * width)] = False
    return found


def _is_translucent(pixels: Pixels) -> Mask:
    return channels(pixels)[..., 3] < 255


def _subtract(a: Pixels, b: Pixels, places: Places) -> list[Numbers]:
    """Red, green and blue of a - b. Translucent pixels lie on a backdrop whose colour goes by their place."""
    one, other = channels(a), channels(b)
    gaps = [np.subtract(one[..., index], other[..., index], dtype=np.int16) for index in range(3)]
    if not _is_translucent(a & b).any():
        return [gap.astype(np.float64) for gap in gaps]
    alpha, other_alpha = one[..., 3].astype(np.float64), other[..., 3].astype(np.float64)
    blended = []
    for index, period in enumerate((1, 1.618033988749895, 2.618033988749895)):
        backdrop = 48 + 159 * ((places * 4 / period).astype(np.int64) & 1)
        gap = one[..., index] * alpha - other[..., index] * other_alpha - backdrop * (alpha - other_alpha)
        blended.append(gap / 255)
    return blended


def _brightness(red: Numbers, green: Numbers, blue: Numbers) -> Numbers:
    return red * 0.29889531 + green * 0.58662247 + blue * 0.11448223


def _far_apart(a: Pixels, b: Pixels, offset: int, color_distance: float) -> Mask:
    """A screenshot is mostly runs of one colour, so each run is measured once."""
    one, other = a.ravel(), b.ravel()
    changed = one != other
    begins = np.ones(one.size, np.bool_)
    begins[1:] = ((one[1:] != one[:-1]) | (other[1:] != other[:-1])) & (changed[1:] | changed[:-1])
    if _is_translucent(np.bitwise_and.reduce(one & other, keepdims=True)):
        begins |= _is_translucent(one & other) & changed
    starts = np.flatnonzero(begins)
    red, green, blue = _subtract(one[starts], other[starts], starts + offset)
    y = _brightness(red, green, blue)
    i = red * 0.59597799 - green * 0.27417610 - blue * 0.32180189
    q = red * 0.21147017 - green * 0.52261711 + blue * 0.31114694
    far = 0.5053 * y * y + 0.299 * i * i + 0.1957 * q * q > _BLACK_TO_WHITE * color_distance * color_distance
    return np.repeat(far, np.diff(starts, append=one.size)).reshape(a.shape)


def _flat(image: Pixels) -> Mask:
    """The pixels with three or more neighbours of their own colour. The image's edge counts as one."""
    equals = np.ones(image.shape, np.uint8)
    equals[1:-1, 1:-1] = 0
    for here, there in (
        (np.s_[:, 1:], np.s_[:, :-1]),
        (np.s_[1:], np.s_[:-1]),
        (np.s_[1:, 1:], np.s_[:-1, :-1]),
        (np.s_[1:, :-1], np.s_[:-1, 1:]),
    ):
        same = (image[here] == image[there]).view(np.uint8)
        equals[here] += same
        equals[there] += same
    return equals > 2


def _anti_aliased(a: Pixels, b: Pixels, suspects: Mask, offset: int) -> Places:
    """Those that, in either image, lie on a slope of brightness with an end that is flat in both."""
    flat_a, flat_b = _flat(a), _flat(b)
    anchors = flat_a & flat_b
    suspects = suspects & _widened(anchors)
    return np.concatenate(
        [
            _on_slopes(image, np.flatnonzero(suspects & ~flat), anchors, offset)
            for image, flat in ((a, flat_a), (b, flat_b))
        ]
    )


def _widened(mask: Mask) -> Mask:
    tall = mask.copy()
    tall[1:] |= mask[:-1]
    tall[:-1] |= mask[1:]
    wide = tall.copy()
    wide[:, 1:] |= tall[:, :-1]
    wide[:, :-1] |= tall[:, 1:]
    return wide


def _on_slopes(image: Pixels, places: Places, anchors: Mask, offset: int) -> Places:
    height, width = image.shape
    y, x = np.divmod(places, width)
    around = places[:, None] + (_DY * width + _DX)
    level = np.zeros(places.size, np.int64)
    if (edge := np.flatnonzero((x == 0) | (x == width - 1) | (y == 0) | (y == height - 1))).size:
        xs, ys = x[edge, None] + _DX, y[edge, None] + _DY
        outside = (xs < 0) | (xs >= width) | (ys < 0) | (ys >= height)
        around[edge] = np.where(outside, places[edge, None], around[edge])
        level[edge] = 1 - outside.sum(axis=1)
    centres = places[:, None]
    steps = _brightness(*_subtract(image.take(centres), image.take(around), centres + offset))
    level += np.count_nonzero(steps == 0, axis=1)
    rows = np.arange(places.size) * 8
    lightest, darkest = rows + steps.argmin(axis=1), rows + steps.argmax(axis=1)
    sloped = (level <= 2) & (steps.take(lightest) < 0) & (steps.take(darkest) > 0)
    anchored = anchors.take(around.take(lightest)) | anchors.take(around.take(darkest))
    on_slope: Places = places[sloped & anchored]
    return on_slope
