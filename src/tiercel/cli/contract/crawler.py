"""Finds a program's commands, and checks the help of each."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile

from msgspec import Struct

from tiercel.cli import watching
from tiercel.cli.contract.guarded_runner import GuardedRunner
from tiercel.cli.contract.outcome import CheckBuilder, Outcome
from tiercel.cli.help import parse_help
from tiercel.cli.help.layout import LONGEST_HELP
from tiercel.cli.help.model import CommandPath, Listed, Page, mentions
from tiercel.cli.help.usage import words_of
from tiercel.cli.result import Result, parse_json
from tiercel.config.cli import Declared, Program
from tiercel.core.errors import Unproven
from tiercel.core.files import MIB
from tiercel.core.parallel import in_parallel
from tiercel.core.secrets import mask

DEEPEST = 8
MOST_COMMANDS = 10_000
GIT_USAGE_EXIT = 129
_PROMISES_COMMANDS = re.compile(r"(?im)^\W*(?:\w+ )?(?:sub)?commands:")
_SYMFONY_STYLE = re.compile(r"display help for the list command")
_COMPLAINT = re.compile(
    r"(?im)^.{0,40}\b(?:unknown|unrecognized|invalid|illegal|no such) (?:option|flag|argument)"
)


def _split_all_help(result: Result, root: Page | None) -> dict[CommandPath, Result]:
    """Each command's help.

    The output is a JSON object from path to text, or pages that each start with a usage.
    """
    pages = _pages_in_json(result.stdout) or _pages_in_text(result.stdout, root)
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


class Command(Struct, frozen=True):
    """A command that was found, with the outcome of its `help` check."""

    path: CommandPath
    declared: Declared
    page: Page | None
    """None if it showed no help of its own."""
    help: Outcome


class Crawler:
    """Walks a program's help, level by level."""

    def __init__(self, table: Program, runners: Sequence[GuardedRunner]) -> None:
        self._table = table
        self._runners = runners
        paths = [*table.commands, *(table.high_risk or ())]
        self.declared = {tuple(path.split()): table.commands.get(path, Declared()) for path in paths}
        self.git_style = False
        self._flag = table.help_flag or "--help"
        self._help_exits = {0, GIT_USAGE_EXIT}
        self._found: dict[CommandPath, Command] = {}
        self._supplied: dict[CommandPath, Result] = {}

    def crawl(self) -> list[Command]:
        """All commands, sorted by path."""
        self._found[()] = root = self._root(self._runners[0])
        if self._table.all_help:
            self._supplied = _split_all_help(self._runners[0].run(self._table.all_help), root.page)
        tried: set[CommandPath] = {()}
        ahead = [*self._below(root), *map(Listed, self._supplied if self._table.discover else ())]
        for depth in range(1, max([DEEPEST, *map(len, self.declared)]) + 1):
            ahead += map(Listed, self.declared)
            level = {one.path: one for one in ahead if len(one.path) <= depth and one.path not in tried}
            tried.update(level)
            if len(tried) > MOST_COMMANDS:
                raise Unproven(f"Its help lists more than the limit of {MOST_COMMANDS:,} commands.")
            ahead = [one for one in ahead if one.path not in tried]
            visits = in_parallel(self._runners, [partial(self._visit, one) for one in level.values()])
            for command in self._real(list(zip(level.values(), visits, strict=True))):
                self._found[command.path] = command
                ahead += self._below(command)
        if deeper := next((one.path for one in ahead if one.path[:-1] in self._found), None):
            raise Unproven(
                f'Its help lists "{" ".join(deeper)}", which is deeper than the limit of {DEEPEST} levels. '
                "Set discover = false, and declare the commands."
            )
        return [self._found[path] for path in sorted(self._found)]

    def _real(self, visited: Sequence[tuple[Listed, Command | None]]) -> Iterator[Command]:
        """A doubtful name with no help of its own is a broken command if others in its list are commands."""
        lists = {(one.path[:-1], one.heading) for one, command in visited if command and command.page}
        for one, command in visited:
            if command and (one.basis == "listed" or (one.path[:-1], one.heading) in lists):
                yield command

    def _below_page(self, page: Page) -> Sequence[Listed]:
        # A subcommand may ignore --help and run, so only the guard makes it safe to try one.
        return page.commands if self._table.discover and not watching.why_unguarded() else ()

    def _below(self, command: Command) -> Sequence[Listed]:
        if not (command.page and command.page.commands) or command.path[-1:] == ("help",):
            return ()
        names = {one.path[-1] for one in command.page.commands}
        parent = self._found.get(command.path[:-1]) if command.path else None
        repeats = parent and parent.page and names == {one.path[-1] for one in parent.page.commands}
        return () if repeats else self._below_page(command.page)

    def _root(self, runner: GuardedRunner) -> Command:
        check = CheckBuilder("help", ())
        result = runner.run([self._flag])
        if _SYMFONY_STYLE.search(result.output) and not watching.why_unguarded() and check.add_call(result):
            result = runner.run(["list"])  # --help is the help of that command, which lists the others
        if result.exit_code in (1, 2) and not _COMPLAINT.search(result.output):
            self._help_exits.add(result.exit_code)
        page = self._judge(check, result, Listed(()))
        if (
            page
            and self._table.help_flag is None
            and re.search(r"'\S+ help <command>'", page.text)
            and (page.commands and all(one.basis == "guessed" for one in page.commands))
        ):
            self.git_style, self._flag = True, "-h"  # --help would open a manual page
        relies_on_page = self._table.discover and not (self.declared or self._table.all_help)
        if relies_on_page and page and not page.commands and _PROMISES_COMMANDS.search(page.text):
            check.unproven("Its list of commands could not be read. Declare them in [cli.NAME.commands]")
        version = self._version(check, runner, page) if page and self._table.version_flag else ""
        outcome = check.finish(f"The program shows its usage{version}, with no effects.")
        return Command((), self.declared.get((), Declared()), page, outcome)

    def _version(self, check: CheckBuilder, runner: GuardedRunner, page: Page) -> str:
        def version_in(result: Result) -> str:
            is_answer = not result.exit_code and parse_help(result.output).text != page.text
            lines = result.output.splitlines() if is_answer else []
            return next((mask(line.strip())[:80] for line in lines if re.search(r"\d", line)), "")

        result = runner.run(self._table.version_flag.split())
        if not version_in(result) and any(one.path == ("version",) for one in self._below_page(page)):
            by_command = runner.run(["version"])
            result = by_command if version_in(by_command) and not result.effects else result
        if check.add_call(result) and not version_in(result):
            text = f'gave no version ({result.ending}). If it has none, set version_flag = ""'
            check.fail("gives no version", text, result)
        return f' and the version "{version_in(result)}"'

    def _visit(self, listed: Listed, runner: GuardedRunner) -> Command | None:
        return runner.from_forks(
            partial(self._examine, listed),
            lambda found: not found or (bool(found.page) and found.help.is_conclusive),
        )

    def _examine(self, listed: Listed, runner: GuardedRunner) -> Command | None:
        path, check = listed.path, CheckBuilder("help", listed.path)
        supplied = self._supplied.get(path)
        result = replace(supplied, seconds=0) if supplied else runner.run([*path, self._flag])
        may_have_manual = self.git_style and not result.effects
        if may_have_manual and not parse_help(result.output, path).usage_names(path[-1]):
            result = runner.run([*path, "--help"])
        if path[-1] == "help" and not supplied and not self._is_own(parse_help(result.output, path), listed):
            return self._help_command(path, runner, result)
        page = self._judge(check, result, listed)
        if page is None and listed.basis == "named" and not result.exit_code and not result.effects:
            other = parse_help(result.output)
            if other.usage and not self._is_from_above(other, path):
                return None  # an alias
        proven = "The command shows its own usage, with no effects."
        proven = f"Its usage is in the output of {result.command}." if supplied else proven
        return Command(path, self.declared.get(path, Declared()), page, check.finish(proven))

    def _help_command(self, path: CommandPath, runner: GuardedRunner, asked: Result) -> Command:
        """Frameworks add one that takes no --help. It is enough that it shows help."""
        check = CheckBuilder("help", path)
        check.add_call(asked)
        result = runner.run(path)
        if check.add_call(result) and not parse_help(result.output, path[:-1]).is_help:
            check.fail("shows no help", "shows no help", result)
        return Command(path, Declared(), None, check.finish("The command shows help, with no effects."))

    def _judge(self, check: CheckBuilder, result: Result, listed: Listed) -> Page | None:
        """The page, if it is the command's own."""
        check.add_call(result)
        if result.cut_short:
            return None
        if max(len(result.stdout), len(result.stderr)) > LONGEST_HELP:
            check.unproven(
                f"{result.command} printed more than the limit of {LONGEST_HELP // MIB} MiB for one page of "
                "help. If a flag gives shorter help, name it as help_flag"
            )
            return None
        pages = (parse_help(text, listed.path) for text in (result.stdout, result.stderr) if text.strip())
        helps = (page for page in pages if page.is_help)  # the other stream may hold a banner
        page = max(helps, key=lambda page: len(page.commands) + len(page.options), default=None)
        if page is None or not self._is_own(page, listed):
            symptom = "shows no usage" if page is None else "shows another's usage"
            text = f"{symptom if page is None else 'does not show its own usage'} ({result.ending})"
            if self._has_gone(listed.path):
                symptom, text = "has gone", f"{text}. It is declared in tiercel.toml, but seems to have gone"
            check.fail(f"{symptom} ({result.ending})", text, result)
            return None
        if result.exit_code not in self._help_exits:
            check.fail(
                f"help gives {result.ending}", f"ended with {result.ending}, but help should succeed", result
            )
        flags = self.declared.get(listed.path, Declared()).flags
        if missing := [flag for flag in flags if not mentions(page.text, flag)]:
            text = f"{result.command} does not show {', '.join(missing)}, which tiercel.toml declares"
            check.fail([f"help lacks {flag}" for flag in missing], text)
        return page

    def _is_from_above(self, page: Page, path: CommandPath) -> bool:
        above = (self._found[path[:at]].page for at in range(len(path)) if path[:at] in self._found)
        return any(
            one and (page.text == one.text or (page.usage and page.usage == one.usage)) for one in above
        )

    def _is_own(self, page: Page, listed: Listed) -> bool:
        path = listed.path
        if self._is_from_above(page, path):
            return False
        if not path or not page.usage:
            return listed.basis != "guessed"
        return any(map(page.usage_names, (path[-1], *listed.aliases)))

    def _has_gone(self, path: CommandPath) -> bool:
        pages = (found.page for found in self._found.values() if found.page)
        listed = (one.path for page in pages for one in page.commands)
        return bool(path) and path in self.declared and path not in listed


def _pages_in_json(text: str) -> dict[CommandPath, str]:
    with suppress(ValueError):
        if isinstance(data := parse_json(text), dict):
            return {tuple(path.split()): page for path, page in data.items() if isinstance(page, str)}
    return {}


def _pages_in_text(text: str, root: Page | None) -> dict[CommandPath, str]:
    name_length = len(_leading_words(root)) if root else 1
    pages = re.split(r"(?im)^(?= ?usage\b:?)", text)
    return {_leading_words(parse_help(page))[name_length:]: page for page in pages}


def _leading_words(page: Page) -> CommandPath:
    program, *rest = words_of(page.usage[0]) if page.usage else [""]
    return (program, *takewhile(re.compile(r"-m|[a-z][\w:.-]*").fullmatch, rest))
