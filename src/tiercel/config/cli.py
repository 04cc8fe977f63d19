"""The `[cli.NAME]` table."""

import re
from typing import Any, Literal, get_args

from msgspec import field

from tiercel.config.tables import Duration, Runnable, Table
from tiercel.core.errors import suggest

Kind = Literal[
    "help", "missing-argument", "dry-run", "confirmation", "foreign-flag", "proxy", "docs", "coverage"
]
KINDS: tuple[Kind, ...] = get_args(Kind)


class Confirm(Table, frozen=True):
    """How a high-risk command refuses to run unconfirmed."""

    flag: str = "--yes"
    """The flag that confirms."""
    exit: int = 7
    """The exit code without it."""
    type: str = "requires_confirmation"
    """The "type" in the JSON error that it prints without it. Empty if it prints none."""


class Declared(Table, frozen=True):
    """Facts about one command that its help does not show. A declared command must exist."""

    flags: tuple[str, ...] = ()
    """Flags that its help must show."""
    required: dict[str, str] | None = None
    """Its required arguments in order, each with a valid value: { NAME = "a", "--to" = "b" }."""
    example: tuple[str, ...] | None = None
    """Valid arguments for the dry-run, confirmation and proxy checks. The default comes from `required`."""
    dry_run: bool | None = None
    """Whether it has a dry run. By default, this is read from its help."""
    json: bool = False
    """Its dry run prints JSON even without being given a flag for that."""
    proxy: bool = False
    """Check that it sends its requests through HTTPS_PROXY."""


class Program(Runnable, frozen=True):
    """A command-line program under test."""

    timeout: Duration = "60s"
    """How long one call may take."""
    commands: dict[str, Declared] = field(default_factory=dict)
    """Commands by their path, such as "env remove". The root's is ""."""
    discover: bool = True
    """Find more commands in the help texts."""
    all_help: tuple[str, ...] = ()
    """Arguments with which it prints the help of every command at once."""
    help_flag: str | None = None
    """The default is --help, or -h in git's style."""
    version_flag: str = "--version"
    """The flag that prints its version. Empty if it has none."""
    usage_exit: int = 2
    """The exit code of a usage error."""
    harmless_flags: tuple[str, ...] = ("--quiet", "--verbose")
    """For a command that prints its help when given nothing: the first of these that it shows is added."""
    dry_run_flag: str = "--dry-run"
    """The flag that asks for a dry run."""
    confirm: Confirm = Confirm()
    """How a high-risk command refuses to run unconfirmed."""
    high_risk: tuple[str, ...] | None = None
    """The paths of the commands that need confirming. The default is all whose help shows the flag."""
    foreign_flags: tuple[str, ...] = ()
    """Flags that every command must reject unless its help shows them."""
    docs: tuple[str, ...] = ()
    """Patterns of the reference pages, which must name every command and flag."""
    require_tests: bool = False
    """Fail for each command that no passing test has run."""
    skip: tuple[str, ...] = ()
    """Patterns of checks to leave out, such as "dry-run:debug *"."""
    masks: dict[str, str] = field(default_factory=dict)
    """For snapshots: regular expressions for what varies, and the text that replaces each."""

    def check(self, config: Any) -> None:
        """Validate its masks, skip patterns, command paths and flags."""
        for pattern in self.masks:
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(
                    f'masks has "{pattern}", which is not a regular expression: {error}.'
                ) from None
        for pattern in self.skip:
            if (problem := pattern_mistake(pattern)) is not None:
                raise ValueError(f"skip has {problem}")
        for path in (*self.commands, *(self.high_risk or ())):
            if any(word.startswith("-") for word in path.split()):
                raise ValueError(f'has the command "{path}". A path holds no flag: put those in "example".')
        for flag in (*self.foreign_flags, self.dry_run_flag, self.confirm.flag):
            if not flag.startswith("-"):
                raise ValueError(f'has the flag "{flag}". Write it with its dashes.')
        if self.confirm.exit == 0:
            raise ValueError("confirm.exit is 0, which a caller could not tell from success.")


def pattern_mistake(pattern: str) -> str | None:
    """Why a pattern of check ids can match none."""
    kind = pattern.partition(":")[0]
    if kind in KINDS or "*" in kind:
        return None
    return f'"{pattern}", but "{kind}" is not a kind of check. {suggest(kind, KINDS)}'
