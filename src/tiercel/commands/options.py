"""Option types that several commands share. Light, since `tiercel acp fake` must answer at once."""

import argparse
import os


def duration(text: str) -> float:
    from tiercel.core.waiting import parse_duration

    try:
        return parse_duration(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error).removesuffix(".")) from None


def port(text: str) -> int:
    if not (text.isdecimal() and int(text) <= 65535):
        raise argparse.ArgumentTypeError(f'"{text}" is not a port from 0 to 65535')
    return int(text)


def add_env_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--env", metavar="NAME[=VALUE]", action="append", default=[], help="set a variable, or pass on yours"
    )


def variables(options: argparse.Namespace) -> dict[str, str]:
    from tiercel.core import secrets
    from tiercel.core.errors import UsageError

    given = {}
    for name, equals, value in (setting.partition("=") for setting in options.env):
        if not name or not (equals or name in os.environ):
            raise UsageError(f'--env: there is no variable "{name}" to pass on. Write NAME=VALUE.')
        given[name] = value if equals else os.environ[name]
    secrets.add_from(given)
    return given
