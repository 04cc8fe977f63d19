"""The tree of a shell line. Each node knows where it is in the text, so a line is changed by editing that."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from enum import Enum

from msgspec import Struct

ASSIGNMENT = r"[A-Za-z_][A-Za-z0-9_]*(?:\[[^\]\s]*\])?\+?="

LOOPS = ("for", "select", "while", "until")
JUMPS = ("exit", "return", "break", "continue")


class BadLine(ValueError):
    """What is wrong at an offset of a line, and how to fix it."""

    def __init__(self, at: int, problem: str) -> None:
        super().__init__(problem)
        self.at = at


class Quoting(Enum):
    """How the shell reads the text at some place."""

    BARE = "outside quotes"
    DOUBLE = "in double quotes"
    SINGLE = "in single quotes"
    DOCUMENT = "in a here-document"
    ARITHMETIC = "in arithmetic"
    ESCAPES = "in $'...'"


class Node(Struct):
    """A span of the line's text."""

    start: int
    end: int


class Hole(Node):
    """A placeholder. Its span includes a backslash before it, which would escape whatever replaced it."""

    name: str
    quoting: Quoting


class Substitution(Node):
    """`$(...)`, `<(...)` or backticks."""

    body: list["Statement"]
    inner: str | None = None
    """For backticks: their text without its escapes, to which the offsets in `body` refer."""


class Expansion(Node):
    """Text that only the running shell knows: `$name`, `${...}`, `$((...))` or a substitution."""

    quoted: bool
    parts: list["Part"] = []
    condition: str = ""
    """Such as "name:-", if its parts are used only when that variable is empty, or is not."""


Part = str | Hole | Expansion | Substitution


class Word(Node):
    """One word, before the shell expands and splits it."""

    parts: list[Part] = []
    """A string is literal text, without its quotes."""

    @property
    def literal(self) -> str:
        """Its text, with NUL in place of each part that is not known yet."""
        return "".join(part if isinstance(part, str) else "\0" for part in self.parts)

    def nested(self) -> Iterator[Part]:
        """Its parts, and those inside its expansions."""
        waiting = self.parts[::-1]
        while waiting:
            yield (part := waiting.pop())
            if isinstance(part, Expansion):
                waiting += part.parts[::-1]


class Redirect(Node):
    """A redirection, such as `2>log` or a here-document."""

    operator: str
    target: Word
    document: Word | None = None
    """The lines of a here-document."""
    is_raw: bool = False
    """Its delimiter is quoted, so nothing in it is expanded."""
    closing: Node | None = None
    """The line that ends it."""


class Command(Node):
    """A simple command, or with a `keyword` a compound one."""

    keyword: str = ""
    """Such as "if", "{", "(", "[[" or "function"."""
    assignments: list[Word] = []
    words: list[Word] = []
    """For a compound command, those of its own: a function's name, a loop's list, a case's patterns."""
    redirects: list[Redirect] = []
    conditions: list[list["Statement"]] = []
    bodies: list[list["Statement"]] = []

    @property
    def name(self) -> str:
        """The program of a simple command, or the keyword of another."""
        return self.keyword or (self.words[0].literal if self.words else "")

    def all_words(self) -> list[Word]:
        """Those that the shell expands before it runs the command."""
        return [*self.assignments, *self.words, *(one.document or one.target for one in self.redirects)]


class Pipeline(Node):
    """Commands joined by pipes, and perhaps negated by `!`."""

    commands: list[Command] = []
    bars: list[Node] = []
    negated: bool = False


class Statement(Node):
    """Pipelines joined by `&&` and `||`."""

    pipelines: list[Pipeline] = []
    operators: list[str] = []
    ampersand: Node | None = None
    """What puts it in the background."""


def commands_in(statements: list[Statement]) -> Iterator[Command]:
    """Each command, and then those in its conditions and bodies. Substitutions are not entered."""
    for statement in statements:
        for pipeline in statement.pipelines:
            for command in pipeline.commands:
                yield command
                for inner in (*command.conditions, *command.bodies):
                    yield from commands_in(inner)


class Edits:
    """Changes to a text. Insertions at one place come out in the order in which they were made."""

    def __init__(self, text: str, line_ends: list[int] | None = None) -> None:
        self.text = text
        self._line_ends = line_ends or [found.start() for found in re.finditer(r"\n|\Z", text)]
        self._changes: list[tuple[int, int, str]] = []

    def afresh(self) -> "Edits":
        """For other changes to the same text."""
        return Edits(self.text, self._line_ends)

    def line_of(self, at: int) -> int:
        """The line number of an offset, from 1."""
        return bisect_left(self._line_ends, at) + 1

    def of(self, node: Node) -> str:
        """A node's original text."""
        return self.text[node.start : node.end]

    def insert(self, at: int, text: str) -> None:
        """Add text at an offset of the original."""
        self._changes.append((at, at, text))

    def replace(self, node: Node, text: str) -> None:
        """Replace a node's text."""
        self._changes.append((node.start, node.end, text))

    def applied(self, node: Node | None = None) -> str:
        """The whole changed text, or that of a node within which all changes are."""
        at, end = (node.start, node.end) if node else (0, len(self.text))
        pieces = []
        for start, stop, text in sorted(self._changes, key=lambda change: change[:2]):
            pieces += [self.text[at:start], text]
            at = stop
        return "".join([*pieces, self.text[at:end]])


def single_quoted(text: str) -> str:
    """The text as one word in single quotes."""
    return "'" + text.replace("'", "'\\''") + "'"


def in_backticks(text: str) -> str:
    """The code as a substitution in backticks."""
    return "`" + re.sub(r"[\\`]", r"\\\g<0>", text) + "`"
