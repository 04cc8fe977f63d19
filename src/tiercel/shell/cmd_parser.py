"""Parses a line for cmd.exe. As there, `|` binds tightest, and then `&&`, `||` and `&`."""

import re
from collections.abc import Iterator

from msgspec import Struct

from tiercel.shell.syntax import BadLine

_PIECE = r'%\w[\w()]*%|\^[^\n]|"[^"\n]*"|[^\s&|<>()"^]'
_WORD = rf"(?:{_PIECE})+"
_REDIRECTION = r"(?:(?<!\S)\d)?(?:[<>]&\d|>>?|<)"
_TOKEN = re.compile(rf"{_REDIRECTION}|{_WORD}|[ \t]+|[()]")
_COMMENT = r"(?:@?rem(?!\S)|::|#)[^\n]*"
_CONDITION = (
    rf"@?if +(?:/i +)?(?:not +)?(?:(?:exist|defined|errorlevel|cmdextversion) +{_WORD}"
    rf"|{_WORD} +(?:equ|neq|lss|leq|gtr|geq) +{_WORD}|{_WORD}? *== *{_WORD}) +"
)
_LOOP = r'@?for +(?:"[^"\n]*"|[^"\n(])*? in +\((?:"[^"\n]*"|[^"\n])*?\) *do(?=[ (])'
_OPERATORS = {"&": r"&(?!&)", "||": r"\|\|", "&&": r"&&", "|": r"\|(?!\|)"}
_DEEPEST = 20


class Simple(Struct, frozen=True):
    """One command. Its tokens are words, spaces, redirection signs and parentheses."""

    at: int
    tokens: list[str]


class Chain(Struct, frozen=True):
    """Two or more parts, with one kind of operator between them."""

    at: int
    operator: str
    parts: "list[Node]"


class Block(Struct, frozen=True):
    """Parentheses and their redirections, or an `if` or a `for`, whose `head` ends before the body."""

    at: int
    head: str
    body: "Node"
    otherwise: "Node | None" = None
    redirections: Simple | None = None


Node = Simple | Chain | Block


def parse(line: str) -> Node:
    """Raises BadLine. A caret at the end of a line joins it to the next."""
    parser = _Parser(re.sub(r"\^\r?\n|\r", lambda found: " " * len(found[0]), line))
    return parser.lines() or Simple(0, [])


def nodes_in(node: Node | None) -> Iterator[Node]:
    """A node and all that it holds, in the order of the line."""
    if node:
        yield node
    if isinstance(node, Chain):
        yield from (inner for part in node.parts for inner in nodes_in(part))
    elif isinstance(node, Block):
        yield from (*nodes_in(node.body), *nodes_in(node.otherwise))


class _Parser:
    def __init__(self, line: str) -> None:
        self._line = line
        self._at = self._open = self._depth = 0

    def _take(self, pattern: str) -> str | None:
        found = re.compile(rf"[ \t]*({pattern})", re.IGNORECASE).match(self._line, self._at)
        self._at = found.end() if found else self._at
        return found[1] if found else None

    def lines(self) -> Node | None:
        start, parts = self._at, []
        while self._take(rf"(?:\s|{_COMMENT})*(?=\)|\Z)" if self._open else r"\s*\Z") is None:
            if self._take(rf"\n|{_COMMENT}") is None:
                parts.append(self._chain())
                if self._take(r"(?=[\n)]|\Z)") is None:
                    raise BadLine(self._at, 'there is text after ")". Put "&" before it.')
        return Chain(start, "\n", parts) if parts[1:] else next(iter(parts), None)

    def _chain(self, operators: tuple[str, ...] = ("&", "||", "&&", "|")) -> Node:
        if not operators:
            return self._command()
        start, parts = self._at, [self._chain(operators[1:])]
        while self._take(_OPERATORS[operators[0]]):
            if operators[0] != "&":
                self._take(r"\s*")
            elif self._take(rf"{_COMMENT}|(?=[\n)]|\Z)") is not None:
                break
            parts.append(self._chain(operators[1:]))
        return Chain(start, operators[0], parts) if parts[1:] else parts[0]

    def _command(self) -> Node:
        self._take("")
        start = self._at
        if self._take(r"@?\("):
            body = self._group()
            return Block(
                start, "", body, redirections=self._simple() if self._take(r"(?=\d?[<>])") == "" else None
            )
        if head := self._take(f"{_CONDITION}|{_LOOP}"):
            body = self._nested()
            has_else = isinstance(body, Block) and self._take(r"else(?=[ (])")
            return Block(start, head.lstrip("@").rstrip(), body, self._nested() if has_else else None)
        if self._take(r"@?(?:if|for)(?![\w.-])"):
            raise BadLine(start, 'Tiercel cannot read this "if" or "for". Fix it, or move it into a script.')
        self._take("@+")
        return self._simple()

    def _nested(self) -> Node:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise BadLine(self._at, "it is nested too deeply. Move it into a script.")
        node = self._chain()
        self._depth -= 1
        return node

    def _group(self) -> Node:
        start, self._open = self._at, self._open + 1
        body = self.lines() if self._open <= _DEEPEST else None
        if not (body and self._take(r"\)")):
            raise BadLine(start, '"(" is never closed, holds no command, or is nested too deeply.')
        self._open -= 1
        return body

    def _simple(self) -> Simple:
        """Parentheses in a command are text, but for one that closes a group."""
        start, tokens, unclosed = self._at, [], 0
        while found := _TOKEN.match(self._line, self._at):
            unclosed += {"(": 1, ")": -1}.get(found[0], 0)
            if unclosed < 0 and self._open:
                break
            tokens.append(found[0])
            self._at = found.end()
        if self._line.startswith('"', self._at):
            raise BadLine(self._at, '" is never closed. For the character itself, write ^".')
        if not tokens or not re.match(r"[&|)\n]|\Z", self._line[self._at :]):
            raise BadLine(self._at, "cmd.exe expects a command here.")
        return Simple(start, tokens[:-1] if tokens[-1].isspace() else tokens)
