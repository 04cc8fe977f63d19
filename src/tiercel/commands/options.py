"""Options that several commands share. Keep it light: `tiercel acp fake` must start at once."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def subcommands(parser: argparse.ArgumentParser) -> Callable[..., argparse.ArgumentParser]:
    """A function that adds one subcommand, from its name, handler, summary and description."""
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add(name: str, handler: object, summary: str, description: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=description)
        command.set_defaults(handler=handler)
        return command

    return add


def duration(text: str) -> float:
    """An option's type: a duration such as "30s", in seconds."""
    from tiercel.core.waiting import parse_duration

    try:
        return parse_duration(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error).removesuffix(".")) from None


def whole_number(what: str, least: int = 0, most: float = float("inf")) -> Callable[[str], int]:
    """An option's type: a whole number in this range. `what` names it in the error."""

    def number(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f'"{text}" is not {what}')
        return int(text)

    return number


port = whole_number("a port from 0 to 65535", most=65535)
"""An option's type: a TCP port, where 0 means any free one."""


def add_repeatable(parser: argparse.ArgumentParser, flag: str, word: str, about: str, **more: "Any") -> None:
    """Add an option that may be given several times. Its value is a list. `word` is its metavar."""
    parser.add_argument(flag, metavar=word, action="append", default=[], help=about, **more)


def add_env_option(parser: argparse.ArgumentParser) -> None:
    """Add the repeatable `--env NAME[=VALUE]`."""
    add_repeatable(parser, "--env", "NAME[=VALUE]", "set a variable, or pass on yours")


def variables(options: argparse.Namespace) -> dict[str, str]:
    """The variables that `--env` gave. Secret ones are masked from here on."""
    from tiercel.core import secrets
    from tiercel.core.errors import UsageError

    given = {}
    for name, equals, value in (setting.partition("=") for setting in options.env):
        if not name or not (equals or name in os.environ):
            raise UsageError(f'--env: there is no variable "{name}" to pass on. Write NAME=VALUE.')
        given[name] = value if equals else os.environ[name]
    secrets.add_from(given)
    return given


def expanded(paths: list[Path]) -> list[Path]:
    """With the matches of "*" and "?", which the shells of Windows leave to the program."""
    from glob import glob

    return [
        Path(match)
        for path in paths
        for match in (not path.exists() and sorted(glob(str(path).replace("[", "[[]")))) or [str(path)]
    ]
