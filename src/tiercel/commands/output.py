"""What every checking command does with its report: `--json`, `--junit`, the terminal, the exit code."""

import argparse
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from msgspec import structs

from tiercel.commands.destinations import JUNIT, has_content
from tiercel.core.errors import TiercelError, UsageError
from tiercel.core.fields import KNOWN
from tiercel.core.files import shown
from tiercel.core.secrets import mask
from tiercel.core.verdicts import Check, ExitCode, LayerResult, Report, count
from tiercel.report import json_report, terminal


def add_report_options(parser: argparse.ArgumentParser) -> None:
    """Add `--json` and `--junit`."""
    parser.add_argument("--json", action="store_true", help="print only the JSON report on stdout")
    parser.add_argument("--junit", metavar="FILE", type=JUNIT, help="also write the report as JUnit XML")


def add_baseline_options(parser: argparse.ArgumentParser) -> None:
    """Add `--baseline` and `--update-baseline`."""
    about = "the file of known failures (default: tiercel-baseline.txt, if present)"
    parser.add_argument("--baseline", metavar="FILE", type=Path, help=about)
    parser.add_argument("--update-baseline", action="store_true", help="record the current failures as known")


def apply_baseline(
    options: argparse.Namespace,
    root: Path,
    scope: str,
    checks: Sequence[Check],
    covers: Callable[[str], bool] | None = None,
) -> list[Check]:
    """The checks with known failures made advisory, after updating the baseline if asked to."""
    from tiercel.project.baseline import FILE_NAME, Baseline

    if options.baseline and not options.update_baseline and not options.baseline.exists():
        raise UsageError(
            f"{shown(options.baseline)}: there is no such baseline. --update-baseline writes it."
        )
    baseline = Baseline(options.baseline or root / FILE_NAME, scope)
    if options.update_baseline:
        baseline.update(checks, covers)
    return baseline.apply(checks, covers)


def _with_baseline_note(layer: LayerResult) -> LayerResult:
    if not any(map(KNOWN.of, layer.checks)):
        return layer
    from tiercel.project.baseline import ANY_SYMPTOM

    if not (vague := sum(bool(ANY_SYMPTOM.of(check)) for check in layer.checks)):
        return layer
    return layer.noted(
        f"the baseline excuses any failure of {count(vague, 'check')}, even a worse one. "
        "Run once with --update-baseline to record the symptoms"
    )


def people_stream(options: argparse.Namespace) -> TextIO:
    """Where readable output goes: stdout, or stderr with `--json`."""
    return sys.stderr if options.json else sys.stdout


def finish(
    report: Report, options: argparse.Namespace, *, before: str = "", details: bool = True
) -> ExitCode:
    """Mask, store and show a standalone command's report. `before` is its own text, such as a table."""
    masked = structs.replace(report, layers=tuple(map(_with_baseline_note, report.layers))).masked()
    if stored := options.stored:
        masked = stored.save(masked)
    if not options.json:
        screen = terminal.Screen(sys.stdout, [layer.name for layer in masked.layers])
        if before:
            screen.text(mask(before).rstrip("\n") + "\n")
        if details:
            screen.details(masked)
        screen.summary(masked, hint=stored.hint if stored and masked.exit_code else "")
    write_for_machines(masked, options)
    return masked.exit_code


def withdraw_old_report(options: argparse.Namespace) -> None:
    """Replace an earlier JUnit report before any work starts, since a kill leaves no time for it."""
    if options.junit and has_content(options.junit):
        _write_junit(Report((), ("Tiercel was killed, or is still running.",)), options)


def write_for_machines(report: Report, options: argparse.Namespace) -> None:
    """Write the JUnit, JSON and GitHub reports, where each is wanted."""
    _write_junit(report, options)
    _publish(report, options)


def _write_junit(report: Report, options: argparse.Namespace) -> None:
    if path := getattr(options, "junit", None):
        from tiercel.report import junit

        junit.write(report, path)


def _publish(report: Report, options: argparse.Namespace) -> None:
    if options.json:
        # The same JSON, in which a CI runner finds no workflow command.
        sys.stdout.writelines(piece.replace("##[", "##\\u005b") for piece in json_report.pieces(report))
        sys.stdout.flush()
    if terminal.on_github():
        from tiercel.report import github

        github.publish(report, Path.cwd())


def give_up(error: BaseException, options: argparse.Namespace) -> ExitCode:
    """Say why a command could not go on, in each of its reports: an earlier run's must not stand for it."""
    code, message = ExitCode.UNPROVEN, str(error)
    if isinstance(error, KeyboardInterrupt):
        code, message = ExitCode.INTERRUPTED, "Interrupted."
    elif isinstance(error, UsageError):
        code = ExitCode.USAGE
    elif isinstance(error, BrokenPipeError):
        return code
    elif isinstance(error, OSError):
        message = f"{shown(error.filename) if error.filename else 'tiercel'}: {error.strerror or error}."
    elif isinstance(error, UnicodeEncodeError) and (encoding := sys.getfilesystemencoding()) != "utf-8":
        message = f"tiercel: a name does not fit this locale's encoding, {encoding}. Set PYTHONUTF8=1."
    elif isinstance(error, MemoryError):
        message = "tiercel: ran out of memory."
    elif not isinstance(error, TiercelError):
        from traceback import format_exception

        message = "".join([*format_exception(error), "This is a bug in Tiercel, not in your project."])
    with suppress(OSError):  # the terminal or the disk may be what failed
        terminal.Screen(sys.stderr).text(mask(message))
    report = options.stored.give_up(message) if options.stored else Report((), (mask(message),))
    for write in [_write_junit, *([_publish] if hasattr(options, "json") else [])]:
        with suppress(OSError):
            write(report, options)
    return code
