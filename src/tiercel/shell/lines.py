"""Turns a line from tiercel.toml into the one that sh gets."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tiercel.core.errors import UsageError
from tiercel.core.text import shorten
from tiercel.shell.filling import Filler
from tiercel.shell.parser import LONGEST_LINE, TOO_LONG, parse
from tiercel.shell.placeholders import Values
from tiercel.shell.syntax import JUMPS, BadLine, Command, commands_in

_LEAVES_WORK = ("trap", ".", "source", "eval")
_ONLY_IN_THE_SHELL = (*JUMPS, "exec", "command", "cd", "set", "export", "read", "wait", "time", ":")


class RefusedLine(UsageError):
    """A line that is not run, since its values might not stay text or its failures might go unseen."""

    def __init__(self, line: str, error: BadLine) -> None:
        number = line.count("\n", 0, min(error.at, len(line.rstrip())))
        text = shorten(line.split("\n")[number].strip(), 200)
        self.detail = f"line {number + 1}: {error}\n  {text}"
        """The message, without what the line belongs to."""
        super().__init__(f"Cannot run a shell command: {self.detail}")


@contextmanager
def refusing(line: str) -> Iterator[None]:
    """Turns a BadLine into a RefusedLine."""
    try:
        yield
    except BadLine as error:
        raise RefusedLine(line, error) from None


def prepared(line: str, values: Values, arguments: Sequence[str] = (), *, strict: bool = False) -> str:
    """`arguments` go where `{args}` stands, or else to the last command."""
    filler = Filler(values, arguments)
    with refusing(line):
        filled = filler.fill(line)
        if arguments and not filler.placed_arguments:
            filled = filler.fill(with_last_word(line, "{args}"))
        if strict:
            from tiercel.shell.strict import all_must_succeed

            filled = all_must_succeed(filled, filler.shown)
        if len(filled.encode(errors="replace")) > LONGEST_LINE:
            raise BadLine(0, TOO_LONG)
    return filler.assignments() + filled


def problem_with(line: str, values: Values) -> str:
    """Why the line would be refused, or nothing."""
    try:
        Filler(values, ()).fill(line)
    except BadLine as error:
        return RefusedLine(line, error).detail
    return ""


def for_another_shell(line: str, values: Values, arguments: Sequence[str]) -> str:
    """A line that is one of a list of arguments. It may be for a shell with other syntax, such as zsh."""
    filler = Filler(values, arguments)
    with refusing(line):
        try:
            filled = filler.fill(line)
        except BadLine:
            return filler.fill_plainly(line)
    return filler.assignments() + filled


def with_last_word(line: str, word: str) -> str:
    """Add a word to the last command, before any comment or here-document that follows it."""
    with refusing(line):
        statements = parse(line)
        last = statements[-1].pipelines[-1].commands[-1] if statements else Command(0, 0)
        if last.keyword or not last.words:
            problem = "it does not end in a command that can take arguments. Write {args} where they belong."
            raise BadLine(last.end, problem)
    return f"{line[: last.end]} {word}{line[last.end :]}"


def replaced_by(line: str) -> str:
    """The line, such that its last program takes the shell's place, if the shell has nothing left to do."""
    with refusing(line):
        statements = parse(line)
    commands = list(commands_in(statements))
    if not commands or any(one.keyword or one.name in _LEAVES_WORK for one in commands):
        return line
    last = statements[-1].pipelines[-1]
    if last.bars or last.negated or any(statement.ampersand for statement in statements):
        return line
    if not commands[-1].words or commands[-1].name in _ONLY_IN_THE_SHELL:
        return line
    start = commands[-1].words[0].start
    return f"{line[:start]}exec {line[start:]}"
