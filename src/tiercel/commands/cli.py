"""Check a command-line program, in any language, without writing a test for each command.

examples:
  tiercel cli check -- ./mytool
  tiercel cli watch -- ./mytool sync --dry-run
"""

import argparse
import os
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs, to_builtins

from tiercel.commands.options import add_env_option, add_repeatable, duration, subcommands, variables
from tiercel.commands.output import add_baseline_options, add_report_options, apply_baseline, finish
from tiercel.core.errors import UsageError
from tiercel.core.files import MIB
from tiercel.core.verdicts import Check, LayerResult, Report, Verdict, count

if TYPE_CHECKING:
    from tiercel.cli.contract.outcome import Outcome
    from tiercel.config import Config
    from tiercel.config.cli import Program
    from tiercel.project.evidence import Evidence

_MOST_INPUT = 64 * MIB
_CHECK = """Find every command in a program's help, and check each one's help, usage errors, dry run and
confirmation. Everything runs under a guard, which blocks real writes and network requests.

examples:
  tiercel cli check                     # the one [cli.NAME] program of tiercel.toml
  tiercel cli check -- node bin/tool.js
  tiercel cli check mytool --only 'dry-run:env *'"""
_WATCH = """Run a command in a disposable copy of this folder, with a private HOME, and report each write and
each network attempt. It passes if there is none, whatever the command's exit code.

example:
  tiercel cli watch -- git clean --dry-run"""


def configure(parser: argparse.ArgumentParser) -> None:
    """Add `check` and `watch`."""
    add_command = subcommands(parser)
    check = add_command("check", _check, "check every command of a program", _CHECK)
    check.usage = "%(prog)s [options] [NAME | -- PROGRAM...]"
    check.add_argument("name", metavar="NAME", nargs="?", help="a [cli.NAME] program of tiercel.toml")
    add_repeatable(check, "--only", "PATTERN", "only this kind of check, or matching ids")
    check.add_argument(
        "--usage-exit", metavar="N", type=int, help="the exit code of a usage error (default: 2)"
    )
    check.add_argument("-j", "--jobs", metavar="N", type=int, help="parallel calls (default: one per core)")
    add_baseline_options(check)
    watch = add_command("watch", _watch, "report one command's side effects", _WATCH)
    watch.usage = "%(prog)s [options] -- COMMAND..."
    watch.add_argument("--stdin", metavar="FILE", type=Path, help="use this file as stdin (default: empty)")
    for command, default in ((check, "60s"), (watch, "5m")):
        command.add_argument(
            "--timeout", metavar="DURATION", type=duration, help=f"limit for each call (default: {default})"
        )
        add_env_option(command)
        add_report_options(command)
        command.set_defaults(takes_rest=True)


def _warm_up() -> None:
    """The supervisor starts, and the guard is tested, while the rest is imported."""
    from tiercel.process import scratch

    scratch.supervisor()

    from tiercel.cli import watching

    watching.start_testing()


def _input(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_INPUT + 1)
    except OSError as error:
        raise UsageError(f"--stdin: {path} cannot be read: {error.strerror}.") from None
    if len(data) > _MOST_INPUT:
        raise UsageError(
            f"--stdin: {path} is larger than the limit of {_MOST_INPUT // MIB} MiB. "
            "Redirect it in a shell instead: -- sh -c 'COMMAND < FILE'"
        )
    return data


def _watch(options: argparse.Namespace) -> int:
    if not options.rest:
        raise UsageError(
            "tiercel cli watch: needs a command, as in: tiercel cli watch -- git clean --dry-run"
        )
    _warm_up()

    from tiercel.cli.watching import as_check, watch_in_copy
    from tiercel.config import load_or_default

    load_or_default()  # so that its gates' secrets are masked
    started, stdin = time.time(), _input(options.stdin) if options.stdin else None
    result = watch_in_copy(options.rest, Path.cwd(), variables(options), options.timeout or 300, stdin)
    check, output = as_check(result), result.streams(40).lstrip("\n")
    layer = LayerResult.of("cli watch", [check], since=started, output=output)
    if result.exit_code and not result.effects:
        layer = layer.noted(f"the command ended with {result.ending}, so it may have stopped early")
    shown = [output, check.message] if check.verdict is Verdict.PASSED else [output]
    return finish(Report((layer,)), options, before="\n\n".join(filter(None, shown)))


def _subject(options: argparse.Namespace, config: "Config") -> "tuple[str, Program]":
    from tiercel.cli.launcher import choose_program, name_for
    from tiercel.config.cli import Program, pattern_mistake

    if options.name and options.rest:
        raise UsageError("tiercel cli check: takes a NAME or a program after --, not both.")
    if options.jobs is not None and not 1 <= options.jobs <= 128:
        raise UsageError(f"--jobs must be from 1 to 128, but is {options.jobs}.")
    for problem in filter(None, map(pattern_mistake, options.only)):
        raise UsageError(f"--only has {problem}")
    if options.rest:
        name, table = name_for(options.rest), Program(tuple(options.rest), cwd=os.getcwd())
    elif config.programs:
        name = choose_program(config, options.name, "tiercel cli check NAME")
        table = config.programs[name]
    else:
        example = f"tiercel cli check -- {options.name or './mytool'}"
        raise UsageError(
            f"No [cli.NAME] program is defined in a tiercel.toml. Name one after --, as in: {example}"
        )
    changes = {
        "usage_exit": options.usage_exit,
        "timeout": options.timeout,
        "env": table.env | variables(options),
    }
    return name, structs.replace(table, **{key: value for key, value in changes.items() if value is not None})


def _with_evidence(outcome: "Outcome", evidence: "Evidence") -> Check:
    if outcome.check.verdict is Verdict.PASSED or not outcome.calls:
        return outcome.check
    transcripts = "\n".join(call.transcript() for call in outcome.calls)
    path = evidence.child(outcome.check.id).write_text("calls.txt", transcripts)
    return structs.replace(outcome.check, evidence=(str(path),))


def _check(options: argparse.Namespace) -> int:
    _warm_up()

    from tiercel.cli import watching
    from tiercel.cli.contract import coverage, plan
    from tiercel.config import load_or_default
    from tiercel.project.evidence import Evidence
    from tiercel.services.group import ServiceGroup

    started, config = time.time(), load_or_default()
    name, table = _subject(options, config)
    wanted, evidence = plan.selector(table, options.only), Evidence.for_project(config.root)
    with ServiceGroup.joining_layer(config, evidence) as services:
        jobs = options.jobs or plan.default_jobs()
        run = partial(plan.check_contract, name, table, config.root, services.values, jobs=jobs)
        contract = run(wanted=wanted)
        if options.update_baseline:
            contract = plan.without_random_names(contract, run)
    checks = [_with_evidence(outcome, evidence) for outcome in contract.outcomes]
    notes = []
    if watching.why_unguarded():
        notes.append(f"only declared commands were run, since {watching.why_unguarded()}")
    is_whole = not (notes or services.checks())
    checks = apply_baseline(
        options,
        config.root,
        f"cli {name}",
        checks,
        lambda id: is_whole and wanted(id) and contract.reached(id),
    )
    if (untested := sum(row.untested for row in contract.rows)) and not options.rest:
        notes.append(f"{count(untested, 'command')} with no test")
    checks, extra = [*checks, *services.checks()], {"coverage": to_builtins(contract.rows)}
    layer = LayerResult.of(f"cli {name}", checks, since=started, notes=tuple(notes), extra=extra)
    return finish(
        Report((layer,)), options, before="" if options.json else coverage.as_text(contract.rows, name)
    )
