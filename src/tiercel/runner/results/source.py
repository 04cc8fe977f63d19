"""A runner's output, in which the results may be a few lines among gigabytes of noise.

It is cut into blocks of one size, so the way in which it arrived cannot change what is read.
A block without any of a format's tell-tale words is passed over whole.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from tiercel.core.text import strip_styles
from tiercel.runner.results.collector import LONG_MESSAGE

BLOCK = 1 << 18
LONGEST_LINE = 1 << 16
_LOOK_BACK = 4096
_UTF16 = {b"\xff\xfe": "utf-16", b"\xfe\xff": "utf-16", b"<\0": "utf-16-le", b"\0<": "utf-16-be"}


def _blocks(chunks: Iterable[bytes]) -> Iterator[bytes]:
    held = bytearray()
    for chunk in chunks:
        held += chunk
        while len(held) >= BLOCK:
            yield bytes(held[:BLOCK])
            del held[:BLOCK]
    if held:
        yield bytes(held)


def to_utf8(blocks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    """Convert blocks to UTF-8, replacing what cannot be decoded."""
    return (text.encode("utf-8", "replace") for text in codecs.iterdecode(blocks, encoding, "replace"))


class Source:
    """An iterator of blocks that can take one back."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks = iter(blocks)
        self._returned: list[bytes] = []
        self.passed_over = b""
        """The end of what `skip_to` last passed over."""

    @classmethod
    def of(cls, chunks: Iterable[bytes]) -> "Source":
        """From chunks of any size, in UTF-8 or UTF-16."""
        blocks = _blocks(chunks)
        first = next(blocks, b"")
        whole = chain([first.removeprefix(codecs.BOM_UTF8)], blocks)
        return cls(to_utf8(whole, _UTF16[first[:2]]) if first[:2] in _UTF16 else whole)

    def __iter__(self) -> "Source":
        return self

    def __next__(self) -> bytes:
        return self._returned.pop() if self._returned else next(self._blocks)

    def put_back(self, block: bytes) -> None:
        """Make this the next block."""
        self._returned.append(block)

    def skip_to(self, start: re.Pattern[bytes], hints: tuple[bytes, ...]) -> bytes:
        """Move to the next match, which holds one of `hints`, and give it. It is empty at the end."""
        window = b""
        for block in self:
            window = window[-_LOOK_BACK:] + block
            if any(hint in window for hint in hints) and (found := start.search(window)):
                self.put_back(window[found.start() :])
                self.passed_over = window[max(0, found.start() - _LOOK_BACK) : found.start()]
                return found[0]
        self.passed_over = window[-_LOOK_BACK:]
        return b""

    def lines(self, wanted: str, hints: tuple[bytes, ...]) -> Iterator[tuple[str, str]]:
        """Pairs of some noise and the line after it, which starts with a match of `wanted`, or is empty.

        A large block that holds none of `hints` is not searched, and only its ends are given.
        """
        pattern = re.compile(rf"\n((?:{wanted}).*)(?=\n)")
        for block in self._whole_lines():
            if len(block) > 8 * LONG_MESSAGE and not any(hint in block for hint in hints):
                ends = block[: 2 * LONG_MESSAGE] + block[-2 * LONG_MESSAGE :]
                yield ends.decode("utf-8", "replace"), ""
                continue
            text = "\n" + strip_styles(block.decode("utf-8", "replace"))
            text = re.sub(r"\r+\n?", "\n", text) if "\r" in text else text
            text = text.replace("\n\ufeff", "\n")  # files that were joined keep their byte order marks
            position = 1
            for found in pattern.finditer(text):
                yield text[position : found.start(1)], found[1].rstrip()
                position = found.end() + 1
            yield text[position:], ""

    def _whole_lines(self) -> Iterator[bytes]:
        unfinished = b""
        for block in self:
            if end := block.rfind(b"\n") + 1:
                yield unfinished + block[:end]
                unfinished = b""
            unfinished += block[end:]
            if len(unfinished) > 2 * LONGEST_LINE:
                unfinished = unfinished[:LONGEST_LINE] + unfinished[-LONGEST_LINE:]
        yield unfinished + b"\n"
