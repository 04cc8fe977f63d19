"""UTF-16, which Windows programs print and save, with or without a byte order mark."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable

_BOMS = (BOM_UTF16_LE, BOM_UTF16_BE)
_HEAD = 8192


def is_text(data: bytes) -> bool:
    """Whether a file that starts so is UTF-8, UTF-16, or a log that had both appended to it."""
    head = data[:_HEAD]
    if b"\0" not in head or head.startswith(_BOMS):
        return True
    return b"\0\0\0\0" not in head and bool(re.search(rb"(?:[\t\n\r -~]\0){6}", head))


def encoding_of(data: bytes) -> str:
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
    return data.decode(encoding_of(data), "replace").removeprefix("\ufeff")


def rewritten(data: bytes, rewrite: Callable[[bytes], bytes]) -> bytes:
    """Apply a function of UTF-8 to whatever UTF-16 there is. A piece of a stream may start at an odd byte."""
    even_is_high = data[::2].count(0) > data[1::2].count(0)
    likely, unlikely = ("utf-16-be", "utf-16-le") if even_is_high else ("utf-16-le", "utf-16-be")
    for encoding, start in ((likely, 0), (unlikely, 1), (unlikely, 0), (likely, 1)):
        end = len(data) - (len(data) - start) % 2
        text = data[start:end].decode(encoding, "surrogatepass").encode("utf-8", "surrogatepass")
        if (changed := rewrite(text)) != text:
            # The mask of a part of a secret may leave half of a character.
            middle = re.sub("[\udc80-\udcff]", "", changed.decode("utf-8", "surrogateescape"))
            data = data[:start] + middle.encode(encoding) + data[end:]
    return data
