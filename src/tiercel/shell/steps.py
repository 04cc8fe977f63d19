"""The simple commands of a shell line, and what each one's failure keeps from running."""

from collections.abc import Iterator

from msgspec import Struct

from tiercel.shell.handling import is_handled_by
from tiercel.shell.parser import parse
from tiercel.shell.syntax import LOOPS, BadLine, Command, Statement, Substitution, Word, commands_in


class ShellStep(Struct, frozen=True):
    """One simple command."""

    words: tuple[str, ...]
    """Without quotes, assignments and redirections. Placeholders and `$X` stay as they are written."""
    text: str
    skips: str
    """The first command that may not run when this one fails, or nothing."""
    beside: tuple[str, ...]
    """The other stages of its pipe."""


def steps(line: str) -> list[ShellStep]:
    """In order, with those in groups, loops, functions and substitutions. None if it cannot be parsed."""
    try:
        return list(_steps(line, parse(line), ""))
    except BadLine:
        return []


def _steps(line: str, statements: list[Statement], later: str) -> Iterator[ShellStep]:
    for statement, following in zip(statements, [*statements[1:], None], strict=False):
        after = _first(line, following) if following else later
        if following and is_handled_by(following, line):
            after = ""
        for number, pipeline in enumerate(statement.pipelines):
            operators = statement.operators[number:]
            skips = "" if "||" in operators else after
            if operators[:1] == ["&&"]:
                skips = _first(line, Statement(0, 0, statement.pipelines[number + 1 :]))
            for command in pipeline.commands:
                beside = (line[one.start : one.end] for one in pipeline.commands if one is not command)
                yield from _steps_of(line, command, skips, tuple(beside))


def _steps_of(line: str, command: Command, skips: str, beside: tuple[str, ...]) -> Iterator[ShellStep]:
    text = line[command.start : command.end]
    for part in (part for word in command.all_words() for part in word.nested()):
        if isinstance(part, Substitution):
            inner = line if part.inner is None else part.inner
            yield from _steps(inner, part.body, text if command.words else skips)
    if not command.keyword:
        yield ShellStep(tuple(_as_written(line, word) for word in command.words), text, skips, beside)
    for number, body in enumerate(command.bodies):
        for condition in command.conditions[number : number + 1]:
            yield from _steps(line, condition, _first(line, body[0]))
        repeats = body and command.keyword in (*LOOPS, "function")
        yield from _steps(line, body, _first(line, body[0]) if repeats else skips)


def _first(line: str, statement: Statement) -> str:
    simple = (one for one in commands_in([statement]) if not one.keyword)
    command = next(simple, statement.pipelines[0].commands[0])
    return line[command.start : command.end]


def _as_written(line: str, word: Word) -> str:
    return "".join(part if isinstance(part, str) else line[part.start : part.end] for part in word.parts)
