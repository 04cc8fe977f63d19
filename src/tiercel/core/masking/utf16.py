"""UTF-16, which Windows programs print and save, with or without a byte order mark."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable

_BOMS = (BOM_UTF16_LE, BOM_UTF16_BE)
_ENCODINGS = ("utf-16-le", "utf-16-be")
_HEAD = 8192
_MOST_READINGS = 3
"""Several programs may have written to one log."""


def is_text(data: bytes) -> bool:
    """Whether a file that starts so is UTF-8, UTF-16, or a log that had both appended to it."""
    head = data[:_HEAD]
    if b"\0" not in head or head.startswith(_BOMS):
        return True
    return b"\0\0\0\0" not in head and bool(re.search(rb"(?:[\t\n\r -~]\0){6}", head))


def encoding_of(data: bytes) -> str:
    """UTF-16 in either byte order or UTF-8, guessed from the start of the data."""
    head = data[:_HEAD]
    even, odd = head[::2].count(0), head[1::2].count(0)
    if head.startswith(_BOMS):
        return "utf-16-le" if head.startswith(BOM_UTF16_LE) else "utf-16-be"
    if abs(odd - even) * 8 > len(head) * 3 or (
        even + odd and re.search(rb"^(?:[^\0]\0){3}|^(?:\0[^\0]){3}", head)
    ):
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8"


def decode(data: bytes) -> str:
    """The text in its guessed encoding, without a byte order mark."""
    return data.decode(encoding_of(data), "replace").removeprefix("\ufeff")


def rewritten(data: bytes, rewrite: Callable[[bytes], bytes]) -> bytes:
    """Apply a function of UTF-8 to whatever UTF-16 there is. A piece of a stream may start at an odd byte."""
    for _ in range(_MOST_READINGS):
        readings = [
            _rewritten_as(data, encoding, start, rewrite) for start in (0, 1) for encoding in _ENCODINGS
        ]
        if not (changed := [one for one in readings if one != data]):
            break
        # ASCII also reads in the other byte order, one byte on. The right reading finds the most.
        data = min(changed, key=len)
    return data


def _rewritten_as(data: bytes, encoding: str, start: int, rewrite: Callable[[bytes], bytes]) -> bytes:
    end = len(data) - (len(data) - start) % 2
    text = data[start:end].decode(encoding, "surrogatepass").encode("utf-8", "surrogatepass")
    if (changed := rewrite(text)) == text:
        return data
    # The mask of a part of a secret may leave half of a character.
    return data[:start] + changed.decode("utf-8", "ignore").encode(encoding) + data[end:]
