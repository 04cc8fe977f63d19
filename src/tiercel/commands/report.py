"""Write an HTML report of a run, as one file that opens offline, and print its path.

With no argument, report the latest run: that of "tiercel run", of any other checking command, or of plain
pytest. The exit code is 0 once the file is written, whatever the verdict.

examples:
  tiercel report
  tiercel report 12 --output report.html
  tiercel parity run --json > parity.json; tiercel report parity.json
"""

import argparse
import sys
import time
from contextlib import suppress
from pathlib import Path

from tiercel.commands.destinations import PAGE, has_content, refuse_input
from tiercel.config import load_or_default
from tiercel.core.errors import TiercelError, Unproven, UsageError
from tiercel.core.files import shown, write_atomically
from tiercel.core.secrets import mask
from tiercel.core.verdicts import ExitCode, Report
from tiercel.project.evidence import REPORT, STORE, open_store
from tiercel.report import json_report
from tiercel.report.html.attachments import Attachments
from tiercel.report.html.document import History, document
from tiercel.report.overview import scope
from tiercel.report.stored import is_in_use, nearest_root
from tiercel.report.terminal import Screen
from tiercel.runner.history.queries import recent_verdicts, trends

_PAGE = "report.html"
_OUR_MARK = b"form-action 'none'; require-trusted-types-for 'script'"


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `tiercel report`."""
    parser.add_argument(
        "source", nargs="?", metavar="RUN|FILE", help="a run's number or folder, or a --json report"
    )
    about = f"the file to write (default: {_PAGE} in the run's folder)"
    parser.add_argument("-o", "--output", metavar="FILE", type=PAGE, help=about)


def main(options: argparse.Namespace) -> int:
    """Run `tiercel report`, and return its exit code."""
    if options.output and options.source:
        refuse_input(options.output, [options.source])
    try:
        return _write_page(options)
    except TiercelError as error:
        _withdraw_old_page(options, str(error))
        raise


def _withdraw_old_page(options: argparse.Namespace, why: str) -> None:
    """Replace an earlier page, which CI would otherwise upload as this run's."""
    root = nearest_root()
    output = options.output or root / STORE / _PAGE
    if (options.output or not (options.source or "0").isdecimal()) and has_content(output, _OUR_MARK):
        files = Attachments(root, root / STORE)
        write_atomically(output, document(Report((), (mask(why),)), "No report", files, {}))


def _write_page(options: argparse.Namespace) -> int:
    config = load_or_default()
    runs = config.root / STORE / "runs"
    source = _source(options.source, config.root).resolve()
    is_run = source.name == REPORT and source.parent.parent == runs.resolve()
    is_run = is_run and source.parent.name.isdecimal()
    title = mask(f"{config.root.name} · run {source.parent.name}" if is_run else source.name)
    report = json_report.read(source).masked()
    Screen(sys.stderr).text(_described(f"run {int(source.parent.name)}" if is_run else title, report, source))
    try:
        history = _history(config.root, report)
    except Unproven as error:
        history = {}
        Screen(sys.stderr).text(f"{error} The report has no history.")
    if not (output := options.output):
        output = (source.parent if is_run else open_store(config.root)) / _PAGE
    files = Attachments(config.root, source.parent, output.parent)
    write_atomically(output, document(report, title, files, history))
    Screen(sys.stdout).text(shown(output))
    return ExitCode.PASSED


def _described(name: str, report: Report, source: Path) -> str:
    """Which command it was, and when. An earlier release's report does not say."""
    when = "an unknown time"
    with suppress(OverflowError, ValueError, OSError):
        moment = report.origin.started if report.origin else source.stat().st_mtime
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))
    command = f" ({report.origin.command})" if report.origin else ""
    return f"Showing {name}{command} of {when}: {', '.join(filter(None, (report.verdict, scope(report))))}."


def _source(given: str | None, root: Path) -> Path:
    if given and not (given.isdecimal() and not Path(given).is_file()):
        return Path(given, REPORT) if Path(given).is_dir() else Path(given)
    if not given and (latest := json_report.latest(root)):
        return latest
    if not (given and (kept := json_report.kept(root))):
        why = "" if is_in_use(root) else " Without a tiercel.toml, a check that passes is not stored."
        raise Unproven(f'There is no run to report. Use "tiercel run" first, or name a --json report.{why}')
    if int(given) not in kept:
        numbers = ", ".join(map(str, sorted(kept)[-5:]))
        raise UsageError(f"There is no run {given}; it may have been pruned. The latest are: {numbers}.")
    return kept[int(given)]


def _history(root: Path, report: Report) -> dict[str, History]:
    flaky = trends(root).flaky
    return {
        layer.name: History(
            recent_verdicts(root, layer.name),
            {one.test: (one.flips, one.repeats) for one in flaky if one.layer == layer.name},
        )
        for layer in report.layers
        if layer.checks
    }
