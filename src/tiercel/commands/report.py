"""Write an HTML report of a run, as one file that opens offline, and print its path.

With no argument, report the last run. The exit code is 0 once the file is written, whatever the verdict.

examples:
  tiercel report
  tiercel report 12 --output report.html
  tiercel parity run --json > parity.json; tiercel report parity.json
"""

import argparse
import sys
from pathlib import Path

from tiercel.commands.destinations import PAGE, has_content, refuse_input
from tiercel.config import find_config, load_or_default
from tiercel.core.errors import TiercelError, Unproven, UsageError
from tiercel.core.files import shown, write_atomically
from tiercel.core.secrets import mask
from tiercel.core.verdicts import ExitCode, Report
from tiercel.project.evidence import REPORT, STORE, open_store
from tiercel.report import json_report
from tiercel.report.html.attachments import Attachments
from tiercel.report.html.document import History, document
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
    root = config.parent if (config := find_config()) else Path.cwd()
    output = options.output or root / STORE / _PAGE
    if (options.output or not (options.source or "0").isdecimal()) and has_content(output, _OUR_MARK):
        files = Attachments(root, root / STORE)
        write_atomically(output, document(Report((), (mask(why),)), "No report", files, {}))


def _write_page(options: argparse.Namespace) -> int:
    config = load_or_default()
    runs = config.root / STORE / "runs"
    source = _source(options.source, config.root).resolve()
    is_run = source.name == REPORT and source.parent.parent == runs.resolve()
    title = mask(f"{config.root.name} · run {source.parent.name}" if is_run else source.name)
    files = Attachments(config.root, source.parent)
    read = json_report.read(source)
    report = Report(tuple(layer.masked() for layer in read.layers), tuple(map(mask, read.doubts)))
    try:
        history = _history(config.root, report)
    except Unproven as error:
        history = {}
        Screen(sys.stderr).text(f"{error} The report has no history.")
    page = document(report, title, files, history)
    if not (output := options.output):
        output = (source.parent if is_run else open_store(config.root)) / _PAGE
    write_atomically(output, page)
    Screen(sys.stdout).text(shown(output))
    return ExitCode.PASSED


def _source(given: str | None, root: Path) -> Path:
    if given and not (given.isdecimal() and not Path(given).is_file()):
        return Path(given, REPORT) if Path(given).is_dir() else Path(given)
    if not given and (latest := json_report.latest(root)):
        return latest
    if not (given and (kept := json_report.kept(root))):
        raise Unproven('There is no run to report. Use "tiercel run" first, or name a --json report.')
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
