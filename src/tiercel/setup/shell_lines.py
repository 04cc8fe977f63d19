"""The programs that a shell line starts, as far as its syntax shows."""

import re
from itertools import dropwhile

from tiercel.shell.parser import parse
from tiercel.shell.syntax import BadLine, Command, Statement, commands_in


def statements(line: str) -> list[Statement]:
    """The parsed line. Empty if it cannot be parsed."""
    try:
        return parse(line)
    except BadLine:
        return []


def words_of(command: Command) -> list[str]:
    """A simple command's program and arguments, after any `env` or `exec`. "$" stands for an expansion."""
    words = [
        word.literal.replace("\0", "$") for word in command.words if word.literal and not command.keyword
    ]
    return list(dropwhile(re.compile(r"(exec|time|env|nohup)$|\w+=").match, words))


def commands(line: str) -> list[list[str]]:
    """The words of each simple command. Substitutions are not entered."""
    return list(filter(None, map(words_of, commands_in(statements(line)))))
