"""Compare two versions of an LLM gateway with each other, and with the expected behaviour.

exit codes:
  0 passed, 1 a critical finding, 2 only major findings, 3 unproven or could not run

example:
  tiercel parity run --max-cases 20
  tiercel parity compare snapshots/old snapshots/new"""

import argparse
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs, to_builtins

from tiercel.commands.llm import add_plugin_option, config_with_plugins
from tiercel.commands.options import add_repeatable, port, subcommands, whole_number
from tiercel.commands.output import add_baseline_options, add_report_options, apply_baseline, finish
from tiercel.config import Config
from tiercel.config.parity import Parity
from tiercel.core.validation import convert
from tiercel.core.verdicts import ExitCode, LayerResult, Report

if TYPE_CHECKING:
    from tiercel.parity.collector import Collector
    from tiercel.parity.live import Selection

_RUN = """Send the same cases through the gateways of [parity], with the mock LLM server behind them.

example:
  tiercel parity run --protocol anthropic-messages --skip-tool-processing"""
_RECORD = """Save what one gateway does with each case, without headers or secrets.

example:
  tiercel parity record snapshots/old --side old"""
_COMPARE = """Compare two folders of snapshots or exchanges, pairing files by name.
Given a single RouteCodex codex-samples folder, it compares the stages in it.

example:
  tiercel parity compare snapshots/old snapshots/new"""
_OVERRIDES = ("old", "new", "model", "upstream_port", "time_tolerance", "decimals")
_SKIPS = ("tool-processing", "protocol-conversion", "alignment")


def _add_gateway_options(parser: argparse.ArgumentParser) -> None:
    for side in ("old", "new"):
        parser.add_argument(
            f"--{side}", metavar="GATEWAY", help=f"a service or URL, instead of [parity] {side}"
        )
    parser.add_argument("--model", metavar="NAME", help="the model to ask for")
    parser.add_argument("--upstream-port", metavar="PORT", type=port, help="the mock LLM server's port")
    add_repeatable(parser, "--protocol", "NAME", "only this client protocol")
    cases = whole_number("a number of 1 or more", least=1)
    parser.add_argument("--max-cases", metavar="N", type=cases, help="only this many, from all categories")


def _add_comparing_options(parser: argparse.ArgumentParser) -> None:
    add_repeatable(parser, "--ignore", "KEY", "ignore this key too")
    parser.add_argument(
        "--time-tolerance", metavar="DURATION", help="allowed difference in times (default: 5s)"
    )
    parser.add_argument("--decimals", metavar="N", type=int, help="decimal places to compare (default: 6)")
    add_baseline_options(parser)


def configure(parser: argparse.ArgumentParser) -> None:
    """Add `run`, `record` and `compare`."""
    add_command = subcommands(parser)
    run = add_command("run", _run, "run the cases through the gateways", _RUN)
    _add_gateway_options(run)
    for group in _SKIPS:
        run.add_argument(f"--skip-{group}", action="store_true", help=f"skip {group.replace('-', ' ')}")
    _add_comparing_options(run)
    record = add_command("record", _record, "save what a gateway does", _RECORD)
    record.add_argument("folder", metavar="FOLDER", type=Path, help="where the snapshots go")
    record.add_argument("--side", choices=("old", "new"), help="which gateway (default: new)")
    _add_gateway_options(record)
    compare = add_command("compare", _compare, "compare saved snapshots", _COMPARE)
    compare.add_argument("old_path", metavar="OLD", type=Path, help="a folder, or one file")
    compare.add_argument("new_path", metavar="NEW", type=Path, nargs="?", help="a folder, or one file")
    compare.add_argument(
        "--again", metavar="FOLDER", type=Path, help="a second recording of OLD, to learn noise from"
    )
    _add_comparing_options(compare)
    for command in (run, record, compare):
        add_repeatable(command, "--case", "NAME", "only this case")
        add_plugin_option(command)
        add_report_options(command)


def _settings(options: argparse.Namespace) -> tuple[Config, Parity]:
    config = config_with_plugins(options)
    table = config.parity or Parity()
    given = {key: value for key in _OVERRIDES if (value := getattr(options, key, None)) is not None}
    ignore = [*table.ignore, *getattr(options, "ignore", ())]
    return config, convert(to_builtins(table) | given | {"ignore": ignore}, Parity, "tiercel parity")


def _replay(options: argparse.Namespace, *command: object) -> Callable[[str], str]:
    """The command line that was given, but for what narrows the run or directs its report."""
    from tiercel.shell.plain import to_type

    words = ["tiercel", "parity", *command]
    for key in (*_OVERRIDES, "ignore", "plugin", "again"):
        given = getattr(options, key, None)
        for value in given if isinstance(given, list) else [] if given is None else [given]:
            words += [f"--{key.replace('_', '-')}", value]
    start = to_type([str(word) for word in words])
    return lambda case: f"{start} --case{'=' if case.startswith('-') else ' '}{to_type([case])}"


def _choice(options: argparse.Namespace) -> "Selection":
    from tiercel.parity.live import Selection

    groups = [not getattr(options, f"skip_{group.replace('-', '_')}", False) for group in _SKIPS]
    return Selection(options.protocol, options.case, options.max_cases, *groups)


def _run(options: argparse.Namespace) -> ExitCode:
    from tiercel.parity import live
    from tiercel.parity.collector import Collector

    started = time.time()
    config, table = _settings(options)
    choice, collector = _choice(options), Collector(_replay(options, "run"))
    live.run(config, table, choice, collector)
    whole = choice.tool_processing and choice.conversion and choice.alignment
    return _report("parity run", collector, options, config, started, whole=whole)


def _record(options: argparse.Namespace) -> ExitCode:
    from tiercel.parity import live

    config, table = _settings(options)
    side = options.side or ("old" if options.old and not options.new else None)
    checks = live.record(config, table, side, _choice(options), options.folder)
    return finish(Report((LayerResult.of("parity record", checks),)), options)


def _compare(options: argparse.Namespace) -> ExitCode:
    from tiercel.parity.collector import Collector
    from tiercel.parity.folders import compare

    started = time.time()
    config, table = _settings(options)
    paths = [path for path in (options.old_path, options.new_path) if path]
    collector = Collector(_replay(options, "compare", *paths))
    compare(paths, options.again, options.case, table, collector)
    return _report("parity compare", collector, options, config, started)


def _report(
    name: str,
    collector: "Collector",
    options: argparse.Namespace,
    config: Config,
    started: float,
    *,
    whole: bool = True,
) -> ExitCode:
    """Unless the run was `whole`, a finding that it did not see may still be there."""
    from tiercel.parity import report

    proven = cache(lambda: set(collector.proven if whole else ()) - collector.unreadable)
    checks = apply_baseline(
        options, config.root, name, collector.all_checks, lambda key: key.rpartition(": ")[0] in proven()
    )
    fields = report.fields(collector, checks)
    layer = LayerResult.of(name, checks, since=started, extra=fields)
    layer = structs.replace(layer, reason=report.summary_line(fields["summary"]))
    before = "" if options.json else report.text(fields, checks)
    return report.exit_code(checks, finish(Report((layer,)), options, before=before, details=False))
