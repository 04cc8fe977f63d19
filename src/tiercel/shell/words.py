"""Reads the words of a shell line: quotes, expansions, substitutions and placeholders."""

import re
from abc import ABC, abstractmethod
from collections.abc import Container, Iterator
from contextlib import contextmanager

from tiercel.shell.placeholders import PLACEHOLDER
from tiercel.shell.syntax import BadLine, Expansion, Hole, Part, Quoting, Statement, Substitution, Word

MOST_NESTING = 40
WORD_ENDS = " \t\n;&|<>()"
_PARAMETER = r"[A-Za-z_][A-Za-z0-9_]*|[0-9@*#?$!-]"


class WordReader(ABC):
    """`names` are the placeholders that have a value. Any other braces are plain text."""

    def __init__(self, text: str, names: Container[str], depth: int = 0) -> None:
        self.text = text
        self.names = names
        self.at = 0
        self.limit = len(text)
        self.depth = depth
        self._not_arithmetic: set[int] = set()

    @abstractmethod
    def substituted(self) -> list[Statement]:
        """Read the statements after `$(`, and the closing parenthesis."""

    @abstractmethod
    def backticked(self, inner: str) -> list[Statement]:
        """Parse the code that was between backticks."""

    def peek(self) -> str:
        """The next character, or "" at the limit."""
        return self.text[self.at] if self.at < self.limit else ""

    def sees(self, pattern: str) -> str:
        """What the pattern matches here, without moving on."""
        found = re.compile(pattern).match(self.text, self.at, self.limit)
        return found[0] if found else ""

    def take(self, pattern: str) -> str:
        """What the pattern matches here, and move past it."""
        found = self.sees(pattern)
        self.at += len(found)
        return found

    @contextmanager
    def deeper(self) -> Iterator[None]:
        """Enter one more level of nesting. Raises BadLine past the limit."""
        if self.depth == MOST_NESTING:
            raise BadLine(self.at, f"it is nested more than {MOST_NESTING} deep. Move it into a script.")
        self.depth += 1
        try:
            yield
        finally:
            self.depth -= 1

    def word(self) -> Word:
        """Empty where no word starts."""
        word = Word(self.at, self.at)
        if self.take(r"[<>]\("):
            body = self.substituted()
            word.parts.append(
                Expansion(word.start, self.at, False, [Substitution(word.start, self.at, body)])
            )
        word.parts += self.parts(Quoting.BARE, WORD_ENDS)
        while self.peek() == "(" and self.at > word.start and self.text[self.at - 1] in "@?*+!":
            word.parts += [*self._bracketed(Quoting.BARE, "()"), *self.parts(Quoting.BARE, WORD_ENDS)]
        word.end = self.at
        return word

    def parts(self, quoting: Quoting, ends: str) -> list[Part]:
        """Read up to any of `ends` that is not quoted, or to the limit."""
        parts: list[Part] = []
        while (char := self.peek()) and char not in ends:
            if hole := self._hole(quoting):
                parts.append(hole)
            elif char == "\\":
                parts += self._escaped(quoting, ends)
            elif char == "$":
                parts += self._dollar(quoting)
            elif char == "`":
                parts.append(self._backticks(quoting))
            elif char == "'" and quoting is Quoting.BARE:
                parts += self._single_quoted(Quoting.SINGLE, r"'[^']*'")
            elif char == '"' and (ends or quoting is not Quoting.DOCUMENT):
                parts += self._double_quoted(quoting)
            else:
                parts.append(self.take(r"[\w/.=-]+|[\s\S]"))
        return parts

    def raw(self, quoting: Quoting, end: int) -> list[Part]:
        """Read text in which only placeholders are special."""
        parts: list[Part] = []
        for found in re.compile(PLACEHOLDER).finditer(self.text, self.at, end):
            if found[1] in self.names:
                parts += [self.text[self.at : found.start()], Hole(*found.span(), found[1], quoting)]
                self.at = found.end()
        parts.append(self.text[self.at : end])
        self.at = end
        return parts

    def arithmetic(self) -> list[Part] | None:
        """Read `((...))`, unless these parentheses turn out to be two subshells."""
        if (start := self.at) in self._not_arithmetic:
            return None
        self.at += 1
        parts = self._bracketed(Quoting.ARITHMETIC, "()")
        if self.take(r"\)"):
            return parts
        self.at = start
        self._not_arithmetic.add(start)  # or nested ones would take exponential time
        return None

    def _close(self, closer: str, opened: int) -> None:
        if self.peek() != closer:
            raise BadLine(opened, f"{self.text[opened]} is never closed. Add {closer}.")
        self.at += 1

    def _hole(self, quoting: Quoting) -> Hole | None:
        found = self.sees(PLACEHOLDER) if self.peek() == "{" else ""
        if not found or found[1:-1] not in self.names:
            return None
        self.at += len(found)
        return Hole(self.at - len(found), self.at, found[1:-1], quoting)

    def _escaped(self, quoting: Quoting, ends: str) -> list[Part]:
        self.at += 1
        if hole := self._hole(quoting):
            hole.start -= 1
            return [hole] if quoting is Quoting.BARE else ["\\", hole]
        char = self.take(r"[\s\S]")
        if char == "\n":
            return []
        return [char if char and (quoting is Quoting.BARE or char in "$`\\" + ends) else "\\" + char]

    def _single_quoted(self, quoting: Quoting, pattern: str) -> list[Part]:
        whole = self.sees(pattern)
        if not whole:
            raise BadLine(self.at, "' is never closed. Add '.")
        self.at += 1
        parts = self.raw(quoting, self.at + len(whole) - 2)
        self.at += 1
        return parts

    def _double_quoted(self, outside: Quoting) -> list[Part]:
        opened = self.at
        self.at += 1
        parts = self.parts(Quoting.DOUBLE if outside is Quoting.BARE else outside, '"')
        self._close('"', opened)
        return parts

    def _bracketed(self, quoting: Quoting, pair: str) -> list[Part]:
        opened = self.at
        self.at += 1
        with self.deeper():
            parts = self.parts(quoting, pair)
            while self.peek() == pair[0]:
                parts += [*self._bracketed(quoting, pair), *self.parts(quoting, pair)]
        self._close(pair[1], opened)
        return [pair[0], *parts, pair[1]]

    def _backticks(self, quoting: Quoting) -> Expansion:
        start, whole = self.at, self.take(r"`(?:\\[\s\S]|[^\\`])*+`")
        if not whole:
            raise BadLine(start, "` is never closed. Add `.")
        escapes = r'\\([$`\\"])' if quoting is Quoting.DOUBLE else r"\\([$`\\])"
        inner = re.sub(escapes, r"\1", whole[1:-1])
        try:
            body = self.backticked(inner)
        except BadLine as error:
            raise BadLine(start, str(error)) from None
        return Expansion(
            start, self.at, quoting is not Quoting.BARE, [Substitution(start, self.at, body, inner)]
        )

    def _dollar(self, quoting: Quoting) -> list[Part]:
        found = Expansion(self.at, self.at, quoting is not Quoting.BARE)
        self.at += 1
        if self.sees(r"\(\(") and (parts := self.arithmetic()) is not None:
            found.parts = parts
        elif self.take(r"\("):
            body = self.substituted()
            found.parts = [Substitution(found.start, self.at, body)]
        elif self.peek() == "{":
            with self.deeper():
                self._parameter(found, quoting)
        elif self.sees(r"\[[^\]\"'\n]*\]"):
            found.parts = self._bracketed(Quoting.ARITHMETIC, "[]")
        elif self.peek() == "'" and quoting is Quoting.BARE:
            found.parts = self._single_quoted(Quoting.ESCAPES, r"'(?:\\[\s\S]|[^\\'])*+'")
        elif not self.take(_PARAMETER):
            return ["$"]
        found.end = self.at
        return [found]

    def _parameter(self, found: Expansion, quoting: Quoting) -> None:
        opened = self.at
        self.at += 1
        name = self.take(rf"[#!]?(?:[0-9]+|{_PARAMETER})")
        if self.peek() == "[":
            found.parts += self._bracketed(Quoting.ARITHMETIC, "[]")
        if operator := self.take(r":?[-=?+]"):
            found.condition = "" if found.parts else name + operator
            inside = Quoting.DOCUMENT if quoting is Quoting.DOUBLE else quoting
        elif self.sees(r"[#%/^,]") and quoting is not Quoting.ARITHMETIC:
            inside = Quoting.BARE  # quotes around the whole do not quote a pattern
        else:
            inside = Quoting.ARITHMETIC
        found.parts += self.parts(inside, "}")
        self._close("}", opened)
