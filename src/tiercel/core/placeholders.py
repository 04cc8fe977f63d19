"""Fills `{port}`, `{server.url}` and their kin into commands and values.

Only known names are replaced, so JSON and `${VAR}` pass through.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from tiercel.core.errors import Unproven
from tiercel.core.platform.shells import NATIVE, Shell

Command = str | Sequence[str]
"""A shell line, or a list of arguments."""
Values = Mapping[str, str | Callable[[], str]]
"""A value may be a function, which is called only if its placeholder is used."""

PLACEHOLDER = r"(?<!\$)\{([\w.-]+)\}"
_SHELL_TOKEN = PLACEHOLDER + r"""|\\[\\"'$]|\$\(|[()"']"""


def names_in(value: object) -> Iterator[str]:
    """Whatever is written like a placeholder, in a string or anywhere inside a table."""
    if isinstance(value, str):
        if "{" in value:
            yield from re.findall(PLACEHOLDER, value)
    elif isinstance(value, Mapping):
        yield from names_in(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from names_in(item)
    else:
        for field in getattr(value, "__struct_fields__", ()):
            if inner := getattr(value, field):
                yield from names_in(inner)


def _look_up(name: str, values: Values) -> str:
    value = values[name]
    return value if isinstance(value, str) else value()


def fill(text: str, values: Values) -> str:
    return re.sub(
        PLACEHOLDER, lambda found: _look_up(found[1], values) if found[1] in values else found[0], text
    )


def fill_shell_line(
    line: str, values: Values, arguments: Sequence[str] = (), *, shell: Shell = NATIVE
) -> str:
    """Quote each value to suit its place, so that it stays text both inside and outside quotes."""
    open_quotes = [""]  # one entry for each `$(`, since quoting starts afresh in there

    def replace(found: re.Match[str]) -> str:
        token, inside = found[0], open_quotes[-1]
        if found[1] == "args":
            return " ".join(shell.quote(argument, inside) for argument in arguments)
        if found[1]:
            return shell.quote(_look_up(found[1], values), inside) if found[1] in values else token
        if inside == "'":
            open_quotes[-1] = "" if token.endswith("'") else inside
        elif token == "$(" or (token == "(" and not inside):
            open_quotes.append("")
        elif token == ")" and not inside and len(open_quotes) > 1:
            open_quotes.pop()
        elif token == inside:
            open_quotes[-1] = ""
        elif token in shell.quotes and not inside:
            open_quotes[-1] = token
        return token

    return re.sub(_SHELL_TOKEN, replace, line)


def to_argv(
    command: Command,
    values: Values,
    arguments: Sequence[str] = (),
    *,
    shell: Shell = NATIVE,
    strict: bool = False,
) -> list[str]:
    """What to start. `arguments` go where `{args}` stands, or else at the end."""
    at_end = bool(arguments) and "args" not in names_in(command)
    if isinstance(command, str):
        command = shell.all_must_succeed(command) if strict else command
        line = f"{command.rstrip()} {{args}}" if at_end else command
        return [*shell.start, fill_shell_line(line, values, arguments, shell=shell)]
    words = [*command, "{args}"] if at_end else command
    return [part for word in words for part in (arguments if word == "{args}" else [fill(word, values)])]


def project_values(root: Path) -> Values:
    """The placeholders that work everywhere."""
    from tiercel.core.environment import project_python

    return {
        "root": str(root),
        "python": lambda: project_python(root),
        "git.commit": lambda: _ask_git(root, "HEAD"),
        "git.short": lambda: _ask_git(root, "--short", "HEAD"),
        "git.branch": lambda: _ask_git(root, "--abbrev-ref", "HEAD"),
    }


@cache
def _ask_git(root: Path, *arguments: str) -> str:
    from tiercel.core import git

    answer = git.ask(root, "rev-parse", *arguments)
    if answer is None:
        raise Unproven(f"{{git.*}} has no value: {root} is not in a git repository with a commit.")
    return answer.decode("utf-8", "replace").strip()
