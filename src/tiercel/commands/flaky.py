"""List flaky tests: those that both passed and failed on the same inputs, and how often.

Also lists repeated errors, and the files whose changes are often followed by a failure.
Exits 1 if a flaky test is not in quarantine.

example:
  tiercel flaky --days 7
"""

import argparse
import time
from collections.abc import Iterator

import msgspec

from tiercel import config as configuration
from tiercel.commands.output import add_report_options, finish
from tiercel.config import Config
from tiercel.core.verdicts import Check, LayerResult, Report, Verdict, count
from tiercel.runner.history.queries import FlakyTest, Trends, trends


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `tiercel flaky`."""
    parser.add_argument("--days", type=float, metavar="N", help="look only at the last N days")
    add_report_options(parser)


def main(options: argparse.Namespace) -> int:
    """Run `tiercel flaky`, and return its exit code."""
    config = configuration.load_or_default()
    found = trends(config.root, options.days)
    checks = tuple(_check(config, test) for test in found.flaky)
    verdict = Verdict.FAILED if any(not check.advisory for check in checks) else Verdict.PASSED
    reason = f"{count(len(checks), 'flaky test')} in {count(found.runs, 'run')} of a layer"
    if not found.runs:
        verdict, reason = Verdict.UNPROVEN, "there is no history yet"
    extra = msgspec.to_builtins({"errors": found.errors, "suspects": found.suspects})
    layer = LayerResult("flaky", verdict, reason, checks, extra=extra)
    return finish(Report((layer,)), options, before="\n".join(_describe(found, checks)), details=False)


def _check(config: Config, test: FlakyTest) -> Check:
    rate = test.flips / test.repeats
    quarantine = config.quarantine_of(test.test)
    message = f"flipped in {test.flips} of {count(test.repeats, 'repeat')} on the same inputs"
    message += f", last on {_day(test.last_flip)}"
    message += f"; in quarantine until {quarantine.until}" if quarantine else ""
    extra = {"layer": test.layer, "flip_rate": round(rate, 4), "flips": test.flips, "repeats": test.repeats}
    return Check(test.test, Verdict.FAILED, message, advisory=quarantine is not None, extra=extra)


def _describe(found: Trends, checks: tuple[Check, ...]) -> Iterator[str]:
    if checks:
        yield "Flaky tests:"
    for test, check in zip(found.flaky, checks, strict=True):
        yield f"  {test.flips / test.repeats:4.0%}  {test.layer}: {test.test}\n        {check.message}"
    if found.errors:
        yield "\nRepeated errors:"
    for error in found.errors:
        after = f", after a change to {', '.join(error.changed[:3])}" if error.changed else ""
        yield f"  {error.count:4}  {error.error}"
        began = f"began on {_day(error.began)} in {error.example}{after}"
        yield f"        in {count(error.tests, 'test')}; {began}"
    if found.suspects:
        yield "\nChanges that come before failures:"
    for suspect in found.suspects:
        yield f"  {suspect.broke:4}  {suspect.file}, of {count(suspect.changes, 'change')}"


def _day(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))
