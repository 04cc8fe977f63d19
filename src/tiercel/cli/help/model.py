"""What a help text says."""

import re
from typing import Literal

from msgspec import Struct

CommandPath = tuple[str, ...]


class Option(Struct, frozen=True):
    """An option that the help lists."""

    names: tuple[str, ...]
    value: str = ""
    """How its value is written, such as FILE. Empty for a switch."""
    choices: tuple[str, ...] = ()
    required: bool = False

    @property
    def name(self) -> str:
        """Its long name, if it has one."""
        return next((name for name in self.names if name.startswith("--")), self.names[0])


class Argument(Struct, frozen=True):
    """A required argument, positional or not."""

    name: str
    spellings: tuple[str, ...]
    """An error must use one of these. Empty if help shows only its choices."""
    values: tuple[str, ...]
    """How each of its values is written."""
    flag: str = ""
    choices: tuple[str, ...] = ()
    certain: bool = True
    """False where the usage line is free text."""


class Listed(Struct, frozen=True):
    """A subcommand that the help lists."""

    path: CommandPath
    basis: Literal["listed", "named", "guessed"] = "listed"
    """One that is only named may be an alias. A guess counts once help bears out its list."""
    aliases: tuple[str, ...] = ()
    heading: str = ""


class Page(Struct, frozen=True):
    """One parsed help text."""

    text: str
    usage: tuple[str, ...]
    commands: tuple[Listed, ...]
    options: tuple[Option, ...]
    required: tuple[Argument, ...]
    is_group: bool
    """It does its work through its commands."""

    @property
    def is_help(self) -> bool:
        """Whether the text looks like help at all."""
        return bool(self.usage or self.options or any(one.basis == "listed" for one in self.commands))

    def option(self, name: str) -> Option | None:
        """The option with this name or alias."""
        return next((option for option in self.options if name in option.names), None)

    def usage_names(self, word: str) -> bool:
        """Whether a usage line contains the word."""
        return any(mentions(form, word) for form in self.usage)


def mentions(text: str, word: str) -> bool:
    """Whether a name or a flag stands in the text as a whole."""
    start = text.find(word)
    while start >= 0:
        around = text[start - 1 : start] + text[start + len(word) : start + len(word) + 1]
        if not re.search(r"[A-Za-z0-9_-]", around):
            return True
        start = text.find(word, start + 1)
    return False
