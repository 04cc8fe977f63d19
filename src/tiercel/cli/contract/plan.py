"""Decides which checks apply to each command, and runs them."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from msgspec import Struct, structs

from tiercel.cli import watching
from tiercel.cli.calls import recorded_calls
from tiercel.cli.contract import arguments, coverage, safety, symptoms, usage_errors
from tiercel.cli.contract.crawler import GIT_USAGE_EXIT, Command, Crawler
from tiercel.cli.contract.guarded_runner import GuardedRunner
from tiercel.cli.contract.outcome import Outcome, check_id
from tiercel.cli.help.model import CommandPath, Page
from tiercel.cli.launcher import Launcher
from tiercel.config.cli import KINDS, Kind, Program
from tiercel.core.parallel import in_parallel
from tiercel.core.verdicts import Verdict
from tiercel.project.symptoms import SYMPTOMS, stable, symptoms_of
from tiercel.shell.placeholders import Values

Probe = Callable[[Program, Command, GuardedRunner], Outcome]


class Contract(Struct, frozen=True):
    """The outcome of all checks of one program."""

    outcomes: list[Outcome]
    rows: list[coverage.Row]
    unread: set[CommandPath]
    """The commands whose help could not be read, so that what they offer is unknown."""

    def reached(self, check: str) -> bool:
        """Whether this check would have been made if the program still called for it."""
        kind, _, words = check.partition(":")
        path = tuple(words.split())
        return not any(path[:length] in self.unread for length in range(len(path) + (kind != "help")))


def selector(table: Program, only: Sequence[str]) -> Callable[[str], bool]:
    """A test of whether a check's id is selected. A kind alone stands for all of its checks."""

    def matches(name: str, patterns: Sequence[str]) -> bool:
        return any(fnmatchcase(name, pattern if ":" in pattern else f"{pattern}:*") for pattern in patterns)

    return lambda name: (not only or matches(name, only)) and not matches(name, table.skip)


def default_jobs() -> int:
    """One for each available core, up to 16."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, 16)


def _place_of_dry_run(table: Program, path: CommandPath, pages: Mapping[CommandPath, Page]) -> int | None:
    """How many words of the path come before the flag, which may be a group's: `tool --dry-run sync`."""
    flag, has_value, _ = table.dry_run_flag.partition("=")
    for place in range(len(path), -1, -1):
        page = pages.get(path[:place])
        # With several forms of usage, a group's flag may belong to just one of them.
        applies = page and (place == len(path) or (page.is_group and len(page.usage) == 1))
        if page and applies and (option := page.option(flag)) and (has_value or not option.value):
            return place
    return None


def _probes(
    table: Program, command: Command, pages: Mapping[CommandPath, Page]
) -> Iterator[tuple[Kind, Probe]]:
    page, declared = command.page, command.declared
    # Without the guard, a call that the user did not spell out might do anything.
    guarded = not watching.why_unguarded()
    acts = guarded and page is not None and not page.is_group
    spelt_out = declared.example is not None or declared.required is not None
    if (acts or declared.required) and any(one.certain for one in arguments.required_of(command)):
        yield "missing-argument", usage_errors.check_missing_arguments
    place = _place_of_dry_run(table, command.path, pages)
    if declared.dry_run or (declared.dry_run is None and place is not None and (acts or spelt_out)):
        yield "dry-run", partial(safety.check_dry_run, place=len(command.path) if place is None else place)
    risky = {tuple(path.split()) for path in table.high_risk or ()}
    if command.path in risky or (
        table.high_risk is None and acts and page and page.option(table.confirm.flag)
    ):
        yield "confirmation", safety.check_confirmation
    if acts and usage_errors.foreign_flags(table, command):
        yield "foreign-flag", usage_errors.check_foreign_flags
    if declared.proxy:
        yield "proxy", safety.check_proxy


def _run(kind: Kind, probe: Callable[[GuardedRunner], Outcome], runner: GuardedRunner) -> Outcome:
    if kind in ("missing-argument", "foreign-flag"):  # the proof of a dry run deserves a real start
        return runner.from_forks(probe, lambda outcome: outcome.is_conclusive)
    return probe(runner)


def check_contract(
    name: str, table: Program, root: Path, values: Values, *, wanted: Callable[[str], bool], jobs: int
) -> Contract:
    """Find the program's commands, and run the wanted checks in parallel."""
    docs = coverage.read_docs(root, table.docs)
    runners = [GuardedRunner(partial(Launcher, name, table, root, values)) for _ in range(jobs)]
    crawler = Crawler(table, runners)
    commands = crawler.crawl()
    if crawler.git_style and table.usage_exit == Program("default").usage_exit:
        table = structs.replace(table, usage_exit=GIT_USAGE_EXIT)
    pages = {command.path: command.page for command in commands if command.page}
    probes = [
        partial(_run, kind, partial(probe, table, command))
        for command in commands
        for kind, probe in _probes(table, command, pages)
        if wanted(check_id(kind, command.path))
    ]
    outcomes = [command.help for command in commands] + in_parallel(runners, probes)
    for runner in runners:  # after an error they may be in use, and the supervisor clears up
        runner.close()
    if table.docs:
        documented = (command for command in commands if command.path[-1:] != ("help",))
        outcomes += [
            coverage.check_docs(docs, ", ".join(table.docs), command, name) for command in documented
        ]
    rows = coverage.coverage(table, commands, (one.check for one in outcomes), recorded_calls(root, name))
    if table.require_tests:
        outcomes += [coverage.check_tested(row) for row in rows if row.needs_test]
    kept = [_with_symptoms(outcome, root) for outcome in outcomes if wanted(outcome.check.id)]
    unread = {one.path for one in commands if not one.page or one.help.check.verdict is Verdict.UNPROVEN}
    return Contract(sorted(kept, key=lambda one: KINDS.index(one.check.id.partition(":")[0])), rows, unread)


def _with_symptoms(outcome: Outcome, root: Path) -> Outcome:
    if outcome.check.verdict is not Verdict.FAILED:
        return outcome
    of_effects = symptoms.of_effects(outcome.harm, os.path.realpath(root))
    return _with_seen(outcome, {**dict.fromkeys(map(stable, outcome.symptoms), 1), **of_effects})


def _with_seen(outcome: Outcome, seen: Mapping[str, int]) -> Outcome:
    return structs.replace(outcome, check=SYMPTOMS.added(outcome.check, dict(sorted(seen.items()))))


def without_random_names(contract: Contract, check_again: Callable[..., Contract]) -> Contract:
    """Repeat the checks that wrote files, so that a name that differs each time is not recorded as it is."""
    writers = {one.check.id for one in contract.outcomes if symptoms.names_files(symptoms_of(one.check))}
    if not writers:
        return contract
    again = {
        one.check.id: symptoms_of(one.check) for one in check_again(wanted=writers.__contains__).outcomes
    }
    outcomes = [
        _with_seen(one, symptoms.of_both_runs(symptoms_of(one.check), again[one.check.id]))
        if one.check.id in again
        else one
        for one in contract.outcomes
    ]
    return structs.replace(contract, outcomes=outcomes)
