"""Option types that several commands share. Keep it light: `tiercel acp fake` must start at once."""

import argparse
import os


def duration(text: str) -> float:
    """An option's type: a duration such as "30s", in seconds."""
    from tiercel.core.waiting import parse_duration

    try:
        return parse_duration(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error).removesuffix(".")) from None


def port(text: str) -> int:
    """An option's type: a TCP port, where 0 means any free one."""
    if not (text.isdecimal() and int(text) <= 65535):
        raise argparse.ArgumentTypeError(f'"{text}" is not a port from 0 to 65535')
    return int(text)


def add_env_option(parser: argparse.ArgumentParser) -> None:
    """Add the repeatable `--env NAME[=VALUE]`."""
    parser.add_argument(
        "--env", metavar="NAME[=VALUE]", action="append", default=[], help="set a variable, or pass on yours"
    )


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
