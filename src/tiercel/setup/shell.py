"""The commands of a shell line, as far as they can be told without running it."""

import re
import shlex
from itertools import dropwhile

_TOKEN = re.compile(
    r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|[<>]&|&>|(?<!\S)#[^\n]*|\$\(\([^()]*\)\)|\$\([^()]*\)|([;&|()\n]+)""",
    re.DOTALL,
)
_DECIDING = {"cd", "case", ".", "source", "function", "command", "which", "type", "hash"}
_LEADING = (
    "!",
    "{",
    "}",
    "if",
    "then",
    "elif",
    "else",
    "while",
    "until",
    "do",
    "exec",
    "time",
    "env",
    "nohup",
)


def spans(line: str) -> list[tuple[int, int]]:
    """Where each command starts and ends. What follows the start of a here-document is left out."""
    if heredoc := re.search(r"<<.*", line):
        line = line[: heredoc.end()]
    edges = [0, *(edge for found in _TOKEN.finditer(line) if found[1] for edge in found.span()), len(line)]
    pairs = zip(edges[::2], edges[1::2], strict=True)
    return [(start, start + len(line[start:end].rstrip())) for start, end in pairs if line[start:end].strip()]


def words(command: str) -> list[str]:
    """A command's program and arguments, without the variables and keywords before them."""
    try:
        split = [word for word in shlex.split(command.replace("\\\n", " "), comments=True) if word]
    except ValueError:
        return []
    return list(dropwhile(lambda word: word in _LEADING or re.match(r"\w+=", word), split))


def before_the_shell_decides(line: str) -> str:
    """The start of a line, up to where only the shell knows what a name means, or whether it is needed."""
    for start, end in spans(line):
        command = words(line[start:end])
        if (
            _DECIDING.intersection(command[:1])
            or re.search(r"(?<!\S)(?:PYTHON)?PATH=", line[start:end])
            or line.startswith(("()", " ()"), end)
        ):
            return line[:start]
    return line


def commands(line: str) -> list[list[str]]:
    return [found for start, end in spans(line) if (found := words(line[start:end]))]
