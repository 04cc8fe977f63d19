"""How each command is covered: by checks, by tests, and by the reference docs."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from tiercel.cli.calls import Recorded
from tiercel.cli.contract.crawler import Command
from tiercel.cli.contract.outcome import CheckBuilder, Outcome, check_id
from tiercel.cli.help.model import CommandPath, mentions
from tiercel.config.cli import Program
from tiercel.core.errors import UsageError
from tiercel.core.files import read_text
from tiercel.core.verdicts import Check


class Row(Struct, frozen=True):
    """A cell holds a check's verdict, "tested" for a call in a passing test, or nothing."""

    command: str
    help: str
    missing_argument: str
    dry_run: str
    test: str
    live_test: str
    journey: str
    needs_test: bool

    @property
    def untested(self) -> bool:
        """Whether the command needs a test and has none."""
        return self.needs_test and not (self.test or self.live_test or self.journey)


def read_docs(root: Path, patterns: Sequence[str]) -> str:
    """The text of all matching pages, on one line."""
    texts: list[str] = []
    for pattern in patterns:
        from tiercel.project.listing import files_on_disk

        inside = not Path(pattern).is_absolute() and pattern.strip("./")
        pages = [root / name for name in files_on_disk(root, pattern)] if inside else []
        if not pages:
            raise UsageError(f'tiercel.toml: docs has "{pattern}", which matches no file beside or below it.')
        texts += map(read_text, pages)
    # A path may be wrapped over two lines, and Markdown and roff may escape a dash.
    return " ".join(" ".join(texts).replace("\\-", "-").split())


def _path_of(words: Sequence[str], paths: set[CommandPath], starts: set[CommandPath]) -> CommandPath:
    """Options, and what may be their values, can stand between the words of a path."""
    path: CommandPath = ()
    for before, word in zip(["", *words], words, strict=False):
        if (*path, word) in starts:
            path = (*path, word)
        elif word == "--" or not (word.startswith("-") or before.startswith("-")):
            break
    return path if path in paths else ()


def _columns(table: Program, call: Recorded) -> list[str]:
    if {table.help_flag or "--help", "-h"} & set(call.words):
        return ["help"]
    if call.exit_code == table.usage_exit:
        return ["missing_argument"]
    if table.dry_run_flag in call.words:
        return ["dry_run"]
    return ["live_test"] * call.live + ["journey"] * call.journey or ["test"]


def coverage(
    table: Program, commands: Sequence[Command], checks: Iterable[Check], calls: Iterable[Recorded]
) -> list[Row]:
    """Build the table, with one row for each command."""
    paths = {command.path for command in commands}
    starts = {path[:length] for path in paths for length in range(1, len(path) + 1)}
    tested = {
        (_path_of(call.words, paths, starts), column) for call in calls for column in _columns(table, call)
    }
    verdicts = {check.id: str(check.verdict) for check in checks}

    def row(command: Command) -> Row:
        path = command.path
        cells = {column: "tested" * ((path, column) in tested) for column in Row.__struct_fields__[1:-1]}
        for kind in ("help", "missing-argument", "dry-run"):
            column = kind.replace("-", "_")
            cells[column] = verdicts.get(check_id(kind, path), cells[column])
        needs_test = not (command.page and command.page.is_group) and path[-1:] != ("help",)
        return Row(" ".join(path), **cells, needs_test=needs_test)

    return [row(command) for command in commands]


def check_tested(row: Row) -> Outcome:
    """Check that a passing test runs the command."""
    check = CheckBuilder("coverage", tuple(row.command.split()))
    if row.untested:
        check.fail(
            "has no test",
            "No passing test runs this command. Call it with cli.run, and run pytest before this check",
        )
    return check.finish("A passing test runs this command.")


def as_text(rows: Sequence[Row], program: str) -> str:
    """The table, for the terminal."""
    titles = [name.replace("_", " ") for name in Row.__struct_fields__[:-1]]
    lines = [titles]
    for row in rows:
        cells = [getattr(row, name) or "-" for name in Row.__struct_fields__[1:-1]]
        lines.append([row.command or program, *cells])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def check_docs(docs: str, where: str, command: Command, program: str) -> Outcome:
    """Check that the docs name the command and its flags."""
    check, path = CheckBuilder("docs", command.path), " ".join(command.path)
    # One word such as "list" is in any prose, so it counts only where it is written as a command.
    forms = (
        [path] if " " in path else [f"{program} {path}", f"`{path}", f"# {path}", f"*{path}*", f">{path}<"]
    )
    if path and not any(mentions(docs, form) or (not form[-1].isalnum() and form in docs) for form in forms):
        check.fail("docs lack the command", f'The docs ({where}) do not name the command "{program} {path}"')
    options = command.page.options if command.page else ()
    flags = [option.name for option in options if option.name not in ("--help", "-h")]
    if missing := [flag for flag in dict.fromkeys(flags) if not mentions(docs, flag)]:
        text = f"The docs ({where}) do not name {', '.join(missing)}"
        check.fail([f"docs lack {flag}" for flag in missing], text)
    return check.finish("The docs name the command and its flags.")
