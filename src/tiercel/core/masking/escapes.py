"""Finds a value however its characters are escaped: for JSON, Python, a URL, HTML, XML or a shell.

Encoders disagree on which characters they escape and in what case, and a value is often escaped twice.
So each character matches any of its own escapes, whatever its neighbours use.
"""

import re
import sys
from collections.abc import Iterator
from functools import cached_property

_LETTERS = {"\n": "n", "\r": "r", "\t": "t", "\b": "b", "\f": "f"}
_OTHERS = {
    "&": ["&(?:amp;)+"],
    "<": ["&(?:amp;)?lt;"],
    ">": ["&(?:amp;)?gt;"],
    '"': ["&(?:amp;)?quot;", '""'],
    "'": ["&(?:amp;)?apos;", r"'\\''", "'\"'\"'"],
    " ": [r"\+"],
}
_SLASH = r"(?:\\|%(?:25)?5[cC])"
_SLASHES = _SLASH + "{1,8}"
"""A backslash, after up to three more rounds of escaping."""
_CODE_PAGES = ("mbcs", "oem") if sys.platform == "win32" else ()
"""Many programs on Windows write to a pipe in one of these, which readers then take for broken UTF-8."""
_MOST_BYTES_FOR_ONE = 16
_LONGEST_ESCAPED = 8192
"""The pattern of a longer value would take seconds to compile."""


def encode(text: str) -> bytes:
    """The text as UTF-8, with lone surrogates escaped."""
    return text.encode("utf-8", "backslashreplace")


def occurrences(part: bytes, data: bytes) -> Iterator[tuple[int, int]]:
    """Where each exact occurrence of `part` starts and ends."""
    end = 0
    while part and (start := data.find(part, end)) >= 0:
        yield start, (end := start + len(part))


class EscapedForms:
    """One value, with any of its characters escaped in any way."""

    def __init__(self, value: str) -> None:
        self._value = value
        plain = encode(value)
        self._is_literal = plain.isalnum() or len(plain) > _LONGEST_ESCAPED
        runs = [plain] if self._is_literal else re.findall(rb"[A-Za-z0-9]*", value.encode("utf-8", "replace"))
        self.anchor = max(runs, key=len)
        """The longest part that no encoder changes. Looking for it first spares most texts the pattern."""
        self.longest = len(plain) * (1 if self._is_literal else _MOST_BYTES_FOR_ONE)

    def replace(self, data: bytes, replacement: bytes) -> bytes:
        """The data with every occurrence replaced."""
        return self._pattern.sub(replacement, data) if self.anchor in data else data

    def find(self, data: bytes) -> Iterator[tuple[int, int]]:
        """Where each occurrence starts and ends."""
        if self._is_literal:
            yield from occurrences(self.anchor, data)
        elif self.anchor in data:
            yield from (found.span() for found in self._pattern.finditer(data))

    @cached_property
    def _pattern(self) -> re.Pattern[bytes]:
        parts = re.findall(r"[A-Za-z0-9]+|\\+| +|.", self._value, re.DOTALL)
        return re.compile("".join(map(_any_escape_of, parts)).encode())


def _any_escape_of(part: str) -> str:
    if part.isascii() and part.isalnum():
        return part
    char, code = part[0], ord(part[0])
    raw = char.encode("utf-8", "surrogateescape" if 0xDC80 <= code <= 0xDCFF else "surrogatepass")
    units = char.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    after_slashes = [
        _SLASHES.join(f"u{unit}" for unit in units),
        _SLASHES.join(f"x{byte:02x}" for byte in raw),
        rf"x{code:02x}|u{code:08x}|u\{{{code:x}\}}",
        *_LETTERS.get(char, ""),
    ]
    escaped = f"{_SLASHES}(?i:{'|'.join(after_slashes)})"
    if char == "\\":  # as one run, or a row of them could be divided in too many ways
        return f"(?:(?:{escaped}|/|&#92;){{{len(part)}}}|{_SLASH}{{{len(part)},{8 * len(part)}}})"
    paged = [char.encode(page, "replace") for page in _CODE_PAGES]
    forms = dict.fromkeys([raw, *paged, *(one.decode("utf-8", "replace").encode() for one in paged)])
    whole = [
        *_OTHERS.get(char, ()),
        f"(?i:{''.join(f'%(?:25)?{byte:02x}' for byte in raw)}|&#0*{code};|&#x0*{code:x};)",
        *("".join(f"\\x{byte:02x}" for byte in form) for form in forms),
    ]
    # A page shows a row of spaces as one.
    return f"(?:{escaped}|{_SLASH}{{0,8}}(?:{'|'.join(whole)})){{1,{len(part)}}}"
