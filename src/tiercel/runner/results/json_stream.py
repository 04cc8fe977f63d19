"""Walks through a JSON document without holding more of it than one value."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any

from tiercel.core.files import MIB
from tiercel.runner.results.source import Source

LONGEST_VALUE = 16 * MIB
_NOT_SPACE = re.compile(r"\S")


class JsonStream:
    """Its methods raise ValueError for what is not JSON."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._utf8 = codecs.getincrementaldecoder("utf-8")("replace")
        self._decode = json.JSONDecoder(parse_constant=lambda _: None).raw_decode
        self._text = ""
        self._position = 0

    def skip_to(self, start: str, hint: bytes) -> bool:
        """Move to the next match, if there is one."""
        if found := re.compile(start).search(self._text, self._position):
            self._position = found.start()
            return True
        self._source.put_back(self._text[self._position :].encode() + self._utf8.getstate()[0])
        self._utf8.reset()
        self._text, self._position = "", 0
        return self._source.skip_to(re.compile(start.encode()), hint) is not None

    def _read_more(self) -> bool:
        block = next(self._source, None)
        self._text, self._position = self._text[self._position :] + self._utf8.decode(block or b""), 0
        return block is not None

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
            raise ValueError(f'"{char}" stands where {wanted} should' if char else "it is cut short")
        self._position += 1
        return char

    def value(self) -> Any:
        self.peek()
        more = True
        while True:
            try:
                value, end = self._decode(self._text, self._position)
            except RecursionError:
                raise ValueError("it is nested too deeply") from None
            except json.JSONDecodeError as error:
                if error.pos < len(self._text) - 16 and not error.msg.startswith("Unterminated"):
                    raise ValueError(error.msg) from None
                if not more:
                    raise ValueError("it is cut short") from None
            else:
                if end < len(self._text) - 2 or not more:  # a number may go on in the next block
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
