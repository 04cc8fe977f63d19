"""Fills `{port}`, `{server.url}` and similar into commands and values.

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


def look_up(name: str, values: Values) -> str:
    value = values[name]
    return value if isinstance(value, str) else value()


def fill(text: str, values: Values) -> str:
    return re.sub(
        PLACEHOLDER, lambda found: look_up(found[1], values) if found[1] in values else found[0], text
    )


def fill_words(
    words: Sequence[str], values: Values, arguments: Sequence[str] = (), *, shell: Shell = NATIVE
) -> list[str]:
    """Fill a list of arguments. One that is a shell line, as after `sh -c`, is filled as such."""
    code = shell.code_in(words)
    line = " ".join(words[at] for at in code)
    if "{" in line and not re.fullmatch(PLACEHOLDER, line):
        before, after = (
            [part for word in some for part in _filled_word(word, values, arguments)]
            for some in (words[: code.start], words[code.stop :])
        )
        return [*before, shell.nested_line(line, values, arguments), *after]
    return [part for word in words for part in _filled_word(word, values, arguments)]


def _filled_word(word: str, values: Values, arguments: Sequence[str]) -> Sequence[str]:
    return arguments if word == "{args}" else [fill(word, values)]


def to_argv(
    command: Command,
    values: Values,
    arguments: Sequence[str] = (),
    *,
    shell: Shell = NATIVE,
    strict: bool = False,
) -> list[str]:
    """What to start. `arguments` go where `{args}` stands, or else at the end.

    With `strict`, a shell line fails at the first of its steps that fails unhandled.
    """
    if isinstance(command, str):
        return [*shell.start, shell.line(command, values, arguments, strict=strict)]
    at_end = [] if "args" in names_in(command) else arguments
    return [*fill_words(command, values, arguments, shell=shell), *at_end]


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
