"""Call a command many times, and report throughput, percentiles and errors by cause.

The calls are real: they use your own environment, and may cost money. So this is never part of
"tiercel run", and nothing is retried unless you ask. In the command, {n} is the call's number and
{input} its line of the inputs.

examples:
  tiercel stress search --duration 30s
  tiercel stress -n 200 -c 8 --rate 20 --inputs queries.txt -- mytool search {input}
"""

import argparse
import os
import sys
import time

from msgspec import to_builtins

from tiercel.commands.options import duration
from tiercel.commands.output import add_report_options, finish
from tiercel.config import Config, load_or_default
from tiercel.config.stress import Stress
from tiercel.core.errors import Unproven, UsageError, suggest
from tiercel.core.validation import convert
from tiercel.core.verdicts import ExitCode, LayerResult, Report, count
from tiercel.project import evidence
from tiercel.report.terminal import is_terminal


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the options of a stress run."""
    parser.usage = "%(prog)s [options] [NAME | -- COMMAND...]"
    add = parser.add_argument
    add("name", metavar="NAME", nargs="?", help="a [stress.NAME] target of tiercel.toml")
    add("-n", "--count", metavar="N", type=int, help="calls to make (default: one per input, or 10)")
    add("-d", "--duration", metavar="DURATION", type=duration, help="start no call after this time")
    add("-c", "--concurrency", metavar="N", type=int, help="parallel calls (default: 1)")
    add("--rate", metavar="N", type=float, help="start at most this many calls per second")
    add("--inputs", metavar="FILE", type=os.path.abspath, help="one input per line, used in order")
    add("--timeout", metavar="DURATION", type=duration, help="limit for each call (default: 60s)")
    add("--retries", metavar="N", type=int, help="retry a failed call up to N times (default: 0)")
    add(
        "--max-errors",
        metavar="PERCENT",
        type=float,
        help="the percentage of calls that may fail (default: 0)",
    )
    add("--max-p95", metavar="DURATION", type=duration, help="fail if the 95th percentile is above this")
    add_report_options(parser)
    parser.set_defaults(takes_rest=True)


def _target(options: argparse.Namespace, config: Config) -> tuple[str, Stress]:
    if bool(options.name) == bool(options.rest):
        targets = f" The targets are: {', '.join(config.stress)}." if config.stress else ""
        raise UsageError(f"tiercel stress: takes either a target's NAME or a command after --.{targets}")
    if options.name and options.name not in config.stress:
        raise UsageError(
            f"There is no [stress.{options.name}]. {suggest(options.name, config.stress)} "
            "A command goes after --."
        )
    table = config.stress[options.name] if options.name else Stress(tuple(options.rest), cwd=os.getcwd())
    given = {key: one for key in Stress.__struct_fields__ if (one := getattr(options, key, None)) is not None}
    if given.keys() & {"count", "duration"}:  # the command line says how long, whatever the table does
        given = {"count": None, "duration": None, **given}
    name = options.name or os.path.basename(options.rest[0])
    return name, convert({**to_builtins(table), **given}, Stress, "tiercel stress")


def main(options: argparse.Namespace) -> int:
    """Run `tiercel stress`, and return its exit code."""
    from tiercel.project.gates import Gates
    from tiercel.services.group import ServiceGroup
    from tiercel.stress import statistics
    from tiercel.stress.load import Load

    if evidence.VARIABLE in os.environ:
        raise UsageError(
            'tiercel stress is manual only: its calls may cost money. Take it out of "tiercel run".'
        )
    started, config = time.time(), load_or_default()
    name, table = _target(options, config)
    gates = Gates(config)
    if closed := gates.why_closed(table.requires):
        raise Unproven(f"[stress.{name}] made no call: {closed}.")
    live, interrupted = is_terminal(sys.stderr), False

    def show_progress() -> None:
        line = statistics.progress(load.stats, load.planned, load.seconds)
        print(f"\r\x1b[K{line}" if live else line, end="" if live else "\n", file=sys.stderr, flush=True)

    with ServiceGroup(config, evidence.Evidence.for_project(config.root)) as services:
        load = Load(table, config.root, services.values, gates.variables(table.requires))
        try:
            load.run(show_progress, every=0.2 if live else 2)
        except KeyboardInterrupt:
            interrupted = True
    if live:
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)
    stats = load.stats
    checks = [*statistics.checks(table, stats, load.seconds), *services.checks()]
    layer = LayerResult.of(f"stress {name}", checks, started=started, seconds=load.seconds)
    if stats.leftovers:
        layer = layer.noted(f"{count(stats.leftovers, 'process')} outlived their calls, and were stopped")
    report = Report((layer,), ("Interrupted.",) if interrupted else ())
    code = finish(report, options, before=statistics.as_text(stats, load.planned, load.seconds))
    return ExitCode.INTERRUPTED if interrupted else code
