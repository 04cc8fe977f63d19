"""Splits the output of the one command with which a program supplies all of its help."""

import re
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

from tiercel.cli.help import CommandPath, Page, parse_help
from tiercel.cli.help.usage import words_of
from tiercel.cli.result import Result, parse_json
from tiercel.core.errors import Unproven


def split_help(result: Result, root: Page | None) -> dict[CommandPath, Result]:
    """Each command's help.

    The output is a JSON object from path to text, or pages that each start with a usage.
    """
    pages = _from_json(result.stdout) or _from_text(result.stdout, root)
    pages.pop((), None)
    if result.exit_code or not pages:
        raise Unproven(
            f"all_help: {result.command} gave no help of any command ({result.cut_short or result.ending}). "
            "It must print a JSON object from path to text, or pages that start with a usage."
            + result.streams()
        )
    return {
        path: replace(result, stdout_bytes=text.encode(), stderr_bytes=b"") for path, text in pages.items()
    }


def _from_json(text: str) -> dict[CommandPath, str]:
    with suppress(ValueError):
        if isinstance(data := parse_json(text), dict):
            return {tuple(path.split()): page for path, page in data.items() if isinstance(page, str)}
    return {}


def _from_text(text: str, root: Page | None) -> dict[CommandPath, str]:
    name_length = len(_leading_words(root)) if root else 1
    pages = re.split(r"(?im)^(?= ?usage\b:?)", text)
    return {_leading_words(parse_help(page))[name_length:]: page for page in pages}


def _leading_words(page: Page) -> CommandPath:
    program, *rest = words_of(page.usage[0]) if page.usage else [""]
    return (program, *takewhile(re.compile(r"-m|[a-z][\w:.-]*").fullmatch, rest))
