"""Valid arguments for a command: declared, or else made up from its help."""

import re
from collections.abc import Sequence

from tiercel.cli.contract.crawler import Command
from tiercel.cli.contract.guarded_runner import MADE_UP_FILE, MADE_UP_FOLDER
from tiercel.cli.help.model import Argument

# Where its name does not tell what a value is, these styles are tried until the command takes one.
_OTHERWISE = {"word": "tiercel-probe", "number": "1", "file": MADE_UP_FILE, "folder": MADE_UP_FOLDER}
_BY_NAME = (
    (r"\b(?:int|integer|number|num|count|n|float|port|size|limit)\b", "1"),
    (r"\bur[li]\b", "https://tiercel-probe.invalid/"),
    (r"\buuid\b", "00000000-0000-4000-8000-000000000000"),
    (r"\bdate\b|%y", "2000-01-01"),
    (r"\b(?:dir|directory|folder)\b", MADE_UP_FOLDER),
)


def required_of(command: Command) -> list[Argument]:
    """The command's required arguments: those in tiercel.toml, or else those in its help."""
    if command.declared.required is None:
        return list(command.page.required) if command.page else []
    return [
        Argument(
            name, (name, name.strip("-<>")), (value,) * bool(value), name * name.startswith("-"), (value,)
        )
        for name, value in command.declared.required.items()
    ]


def is_made_up(command: Command, arguments: Sequence[Argument]) -> bool:
    """Whether Tiercel has to invent values for these arguments."""
    return command.declared.required is None and bool(arguments)


def words_for(arguments: Sequence[Argument], style: str = "word") -> list[str]:
    """The arguments as words. Positional ones come first, where no option can swallow them."""
    words: list[str] = []
    for argument in sorted(arguments, key=lambda argument: bool(argument.flag)):
        words += [argument.flag] if argument.flag else []
        words += [
            argument.choices[0] if argument.choices else _made_up(value, style) for value in argument.values
        ]
    return words


def _made_up(written: str, style: str) -> str:
    name = written.lower().replace("_", " ")
    return next((value for pattern, value in _BY_NAME if re.search(pattern, name)), _OTHERWISE[style])


def valid_calls(command: Command) -> list[list[str]]:
    """The arguments to try, in turn, for a call that should be accepted."""
    if command.declared.example is not None:
        return [list(command.declared.example)]
    return calls_with(required_of(command))


def calls_with(arguments: Sequence[Argument]) -> list[list[str]]:
    """The arguments as words in each style, without duplicates."""
    calls = [words_for(arguments, style) for style in _OTHERWISE]
    return [call for at, call in enumerate(calls) if call not in calls[:at]]


def is_guessing(command: Command) -> bool:
    """Whether Tiercel has to invent the values of a valid call."""
    return command.declared.example is None and is_made_up(command, required_of(command))


def fix_hint(command: Command, key: str) -> str:
    """Tell the user which config key supplies valid arguments."""
    return f'Give valid arguments as "{key}" in [cli.NAME.commands."{" ".join(command.path)}"]'
