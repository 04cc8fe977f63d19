"""Walks through a JSON document without holding more of it than one value."""

import codecs
import json
import math
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from tiercel.core.files import MIB
from tiercel.core.validation import DEEPEST, is_too_deep
from tiercel.runner.results.source import BLOCK, Source

LONGEST_VALUE = 16 * MIB
_NOT_SPACE = re.compile(r"\S")
_TOO_DEEP = f"it is nested deeper than the limit of {DEEPEST} levels"


def _finite(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None


class JsonStream:
    """Its methods raise ValueError for what is not JSON."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._utf8 = codecs.getincrementaldecoder("utf-8")("replace")
        self._decode = json.JSONDecoder(parse_constant=_finite, parse_float=_finite).raw_decode
        self._text = ""
        self._position = 0

    def skip_to(self, start: str, hints: tuple[bytes, ...]) -> bool:
        """Move to the next match, if there is one."""
        if found := re.compile(start).search(self._text, self._position):
            self._position = found.start()
            return True
        self._source.put_back(self._text[self._position :].encode() + self._utf8.getstate()[0])
        self._utf8.reset()
        self._text, self._position = "", 0
        return bool(self._source.skip_to(re.compile(start.encode()), hints))

    def _read_more(self) -> bool:
        """As much again as is held, so that a long value is not decoded anew for each block."""
        held = self._text[self._position :]
        blocks = list(islice(self._source, min(len(held), LONGEST_VALUE - len(held)) // BLOCK + 1))
        self._text, self._position = held + self._utf8.decode(b"".join(blocks)), 0
        return bool(blocks)

    def peek(self) -> str:
        """The next character that is not a space; empty at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._position)):
            self._position = len(self._text)
            if not self._read_more():
                return ""
        self._position = found.start()
        return found[0]

    def _take(self, expected: str) -> str:
        char = self.peek()
        if not char or char not in expected:
            wanted = " or ".join(expected)
            raise ValueError(f"{char!r} stands where {wanted} should" if char else "it is cut short")
        self._position += 1
        return char

    def value(self) -> Any:
        """Decode the next value whole."""
        self.peek()
        more = True
        while True:
            try:
                value, end = self._decode(self._text, self._position)
            except RecursionError:
                raise ValueError(_TOO_DEEP) from None
            except json.JSONDecodeError as error:
                if error.pos < len(self._text) - 16 and not error.msg.startswith("Unterminated"):
                    raise ValueError(error.msg) from None
                if not more:
                    raise ValueError("it is cut short") from None
            else:
                if end < len(self._text) - 2 or not more:  # a number may go on in the next block
                    if end - self._position > 2 * DEEPEST and is_too_deep(value):
                        raise ValueError(_TOO_DEEP)
                    self._position = end
                    return value
            if len(self._text) - self._position > LONGEST_VALUE:
                raise ValueError(f"a value is longer than the limit of {LONGEST_VALUE // MIB} MiB")
            more = self._read_more()

    def items(self, brackets: str = "[]") -> Iterator[None]:
        """Stop before each item of an array. The caller reads it."""
        self._take(brackets[0])
        if self.peek() == brackets[1]:
            self._position += 1
            return
        yield
        while self._take(f",{brackets[1]}") == ",":
            yield

    def members(self) -> Iterator[str]:
        """Give each key of an object. The caller reads its value."""
        for _ in self.items("{}"):
            key = self.value()
            self._take(":")
            yield str(key)
