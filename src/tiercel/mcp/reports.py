"""Reports in a few lines, and one failure with its evidence."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

from tiercel.core.errors import UsageError, suggest
from tiercel.core.files import MIB, shown
from tiercel.core.verdicts import Check, Report, Verdict
from tiercel.mcp.answers import clipped
from tiercel.mcp.timeline import timeline
from tiercel.project.evidence import STORE
from tiercel.report import json_report
from tiercel.report.terminal import TROUBLED, Screen
from tiercel.ui.healing.heals import FILE, PATCH
from tiercel.ui.trace import format as trace

_MOST_FAILURES = 20
_MOST_FILES = 6
_LARGEST_PICTURE = 2 * MIB
_LARGEST_TEXT = 20 * MIB
_LARGEST_TRACE = 100 * MIB
_IN_A_TRACE = ("steps.json", "requests.json", "console.txt", "events.json")


def _failures(report: Report) -> dict[str, Check]:
    """Everything that did not pass, by "LAYER: ID" or "LAYER". Advisory ones come last."""
    found: list[tuple[bool, str, Check]] = []
    for layer in report.layers:
        checks = [check for check in layer.checks if check.verdict in TROUBLED]
        found += [(layer.advisory or one.advisory, f"{layer.name}: {one.id}", one) for one in checks]
        if layer.verdict in TROUBLED:
            message = f"{layer.reason}\n{layer.output}"
            whole = Check(layer.name, layer.verdict, message, evidence=layer.evidence)
            found.append((layer.advisory, layer.name, whole))
    return {name: check for _, name, check in sorted(found, key=lambda one: one[0])}


def summary(report: Report, *, explainable: bool) -> str:
    """The terminal's summary, and with `explainable`, the names to pass to `explain_failure`."""
    text = io.StringIO()
    screen = Screen(text, [layer.name for layer in report.layers])
    if not explainable:
        screen.details(report)
    screen.summary(report, hint="")
    failures = _failures(report) if explainable else {}
    if failures:
        screen.text("\nexplain_failure has the message and evidence of each of these:")
        for name in list(failures)[:_MOST_FAILURES]:
            screen.text(f"  {clipped(name, 300)}")
        if len(failures) > _MOST_FAILURES:
            screen.text(f"  and {len(failures) - _MOST_FAILURES} more")
    return text.getvalue()


def heals(report: Report, about_patch: str) -> str:
    """The messages and the patch of a `tiercel heal` report."""
    patch = "".join(PATCH.of(layer) or "" for layer in report.layers)
    messages = [check.message for layer in report.layers for check in layer.checks]
    return "\n".join([*messages, *report.doubts, *(["", about_patch, patch] if patch else [])])


def healed_files(report: Report) -> list[str]:
    """The files that `tiercel heal --apply` would write."""
    checks = (check for layer in report.layers for check in layer.checks if check.verdict is Verdict.PASSED)
    return [*filter(None, map(FILE.of, checks))]


def explain(root: Path, wanted: str | None) -> tuple[str, bytes | None]:
    """One failure of the latest run, by default the first: its text, and perhaps a PNG."""
    if not (latest := json_report.latest(root)):
        raise UsageError("There is no report yet. Call run_layers first.")
    report = json_report.read(latest)
    if wanted and not _has(report, wanted) and (of_layers := json_report.latest_of_layers(root)):
        # The agent may have run another check by itself since `run_layers` named this failure.
        latest, report = of_layers, json_report.read(of_layers)
    failures = _failures(report)
    run = latest.parent.name + (f" ({clipped(report.origin.command, 200)})" if report.origin else "")
    if not failures and report.verdict is not Verdict.PASSED:
        why = " ".join(report.doubts) or "No layer proved anything."
        return f"Run {run} is {report.verdict}. {why}", None
    if not failures:
        return f"Nothing failed in run {run}.", None
    names = [wanted] if wanted in failures else [name for name in failures if (wanted or "") in name]
    if not names or not names[0]:
        raise UsageError(f'Nothing like "{wanted}" failed in run {run}. {suggest(wanted or "", failures)}')
    check = failures[names[0]]
    files = _evidence(root, check.evidence)
    pictures = [path for path in files if path.suffix == ".png" and path.stat().st_size <= _LARGEST_PICTURE]
    parts = [f"{check.verdict} {names[0]}, in run {run}", clipped(check.message, 6000)]
    parts += _excerpts(files)
    return "\n\n".join(parts), pictures[0].read_bytes() if pictures else None


def _has(report: Report, wanted: str) -> bool:
    names = (f"{layer.name}: {check.id}" for layer in report.layers for check in layer.checks)
    return any(wanted in name for name in (*_failures(report), *names))


def _evidence(root: Path, named: Sequence[str]) -> list[Path]:
    """A test may name any file as its evidence. Only those in the store are shown."""
    store = (root / STORE).resolve()
    paths = ((root / name).resolve() for name in named)
    return [path for path in paths if path.is_relative_to(store) and path.is_file()]


def _excerpts(files: Sequence[Path]) -> Iterator[str]:
    """The last attempt's trace comes first, and replaces the files whose content it has."""
    traces = [
        path for path in files if path.suffix == ".json" and path.name.startswith(Path(trace.NAME).stem)
    ]
    for path in traces[-1:]:
        if path.stat().st_size <= _LARGEST_TRACE and (lines := timeline(path.read_bytes())):
            yield f"Evidence {shown(path)}\n{lines}"
            files = [one for one in files if one not in traces and not one.name.endswith(_IN_A_TRACE)]
    texts = [path for path in files if path.suffix != ".png"][:_MOST_FILES]
    for path in files[: _MOST_FILES * 5]:
        data = path.read_bytes() if path in texts and path.stat().st_size <= _LARGEST_TEXT else b""
        excerpt = "" if b"\0" in data else clipped(data.decode("utf-8", "replace"), 1800)
        yield f"Evidence {shown(path)}\n{excerpt}".rstrip()
