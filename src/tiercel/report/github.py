"""A job summary and annotations, on GitHub Actions."""

import html
import os
import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tiercel.config import load_or_default
from tiercel.core.errors import UsageError
from tiercel.core.files import MIB
from tiercel.core.text import GAP, printable, shorten
from tiercel.core.verdicts import Check, LayerResult, Report, Verdict
from tiercel.project.evidence import VARIABLE
from tiercel.report import overview
from tiercel.report.html.next_steps import NextStep, next_steps
from tiercel.report.html.remedies import Remedies, layers_in
from tiercel.report.terminal import TROUBLED, Screen, on_github, show_time, without_workflow_commands

SUMMARY_LIMIT = MIB
"""Of one step. GitHub drops a larger summary whole."""
_MOST_ANNOTATIONS = 10
"""Of each level: GitHub shows no more for one step."""
_MOST_DETAILS = 50
_MOST_PLACES = 50
_LONGEST_TEXT = 4000
_CUT_SHORT = b"\nMore was left out. `tiercel report` has it all.\n"
_MARKS = {Verdict.PASSED: "✅", Verdict.FAILED: "❌", Verdict.SKIPPED: "⏭️", Verdict.UNPROVEN: "⚠️"}
_DATE = "%Y-%m-%d %H:%M UTC"
_PARTLY = "🟡"
_PLACE = re.compile(r'File "([^"\n]+)", line (\d{1,7})|(?<![\w./\\@-])([\w./\\@-]+):(\d{1,7})\b')
_NOT_OURS = frozenset({"node_modules", "site-packages", ".tiercel"})

Trouble = tuple[LayerResult, Check]


def publish(report: Report, root: Path) -> None:
    """Write the annotations and the job summary. A Tiercel inside a layer leaves that to the outer one."""
    if not on_github() or VARIABLE in os.environ:
        return
    troubles = sorted(
        _troubles(report), key=lambda pair: (_is_advisory(*pair), pair[1].verdict is not Verdict.FAILED)
    )
    # The runner reads commands on both streams, and stdout may be --json's.
    screen = Screen(sys.stderr)
    for line in _annotations(report, troubles, root):
        screen.write_raw(line)
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            _append(Path(path), _summary(report, troubles, Remedies(report, layers_in(root))))
        except OSError as error:  # the verdict stands
            screen.text(f"{path}: the job summary cannot be written: {error.strerror}.")


def _troubles(report: Report) -> Iterator[Trouble]:
    """Checks that did not pass, and as one more each layer that they do not explain."""
    for layer in report.layers:
        checks = [check for check in layer.checks if check.verdict in TROUBLED]
        if layer.verdict in TROUBLED and all(check.advisory for check in checks):
            checks.append(Check("", layer.verdict, f"{layer.reason}\n{layer.output}".strip()))
        yield from ((layer, check) for check in checks)


def _is_advisory(layer: LayerResult, check: Check) -> bool:
    return layer.advisory or check.advisory


def _title(layer: LayerResult, check: Check) -> str:
    advice = " (advisory)" if _is_advisory(layer, check) else ""
    return f"{check.verdict}{advice} {layer.name}{': ' * bool(check.id)}{check.id}"[:250]


def _excerpt(text: str) -> str:
    return printable(shorten(text, _LONGEST_TEXT, GAP, keep_end=True))


def _annotations(report: Report, troubles: Sequence[Trouble], root: Path) -> Iterator[str]:
    folders: dict[str, Path] = {}
    with suppress(UsageError):  # a command that needs no config must not fail for a broken one
        config = load_or_default(root)
        root = config.root
        folders = {name: root / (layer.cwd or "") for name, layer in config.layers.items()}
    for doubt in report.doubts:
        yield _command("error", doubt, title="unproven")
    for level in ("error", "warning"):
        chosen = [pair for pair in troubles if _is_advisory(*pair) == (level == "warning")]
        for layer, check in chosen[:_MOST_ANNOTATIONS]:
            place = _place(check, [folders.get(layer.name, root), root], root)
            yield _command(level, check.message or check.verdict, **place, title=_title(layer, check))


def _command(level: str, message: str, **properties: str) -> str:
    def escaped(text: str) -> str:
        return without_workflow_commands(_excerpt(text)).replace("%", "%25").replace("\n", "%0A")

    pairs = (
        f"{key}={escaped(value).replace(':', '%3A').replace(',', '%2C')}" for key, value in properties.items()
    )
    return f"::{level} {','.join(pairs)}::{escaped(message)}"


def _place(check: Check, folders: Sequence[Path], root: Path) -> dict[str, str]:
    """A line that the message names: in the test's own file if it can, or else in any of the repository's."""
    workspace = Path(os.environ.get("GITHUB_WORKSPACE") or root).resolve()

    def located(name: str) -> str | None:
        for folder in folders:
            with suppress(OSError, ValueError):
                path = Path(os.path.realpath(folder / name)).relative_to(workspace)
                if (workspace / path).is_file() and _NOT_OURS.isdisjoint(path.parts):
                    return path.as_posix()
        return None

    own = located(check.id.partition("::")[0])
    named = [
        {"file": file, "line": match[2] or match[4]}
        for match in list(_PLACE.finditer(_excerpt(check.message)))[:_MOST_PLACES]
        if (file := located(match[1] or match[3]))
    ]
    in_own = [place for place in named if place["file"] == own]
    return next(iter(in_own or named), {"file": own} if own else {})


def _code(text: str, tag: str = "code") -> str:
    """One line of an HTML block, in which Markdown, mentions and links mean nothing."""
    return f"<{tag}>{html.escape(_excerpt(text)).replace(chr(10), '&#10;')}</{tag}>" if text else ""


def _summary(report: Report, troubles: Sequence[Trouble], remedies: Remedies) -> Iterator[str]:
    """Blocks, the most useful first, each of which is whole by itself."""
    is_partial_pass = report.verdict is Verdict.PASSED and overview.scope(report)
    mark = _PARTLY if is_partial_pass else _MARKS[report.verdict]
    yield f"\n## {mark} Tiercel: {overview.heading(report)}\n\n"
    yield f"<p>{'<br />'.join(_overview(report))}</p>\n\n"
    if steps := next_steps(report, remedies):
        yield f"<ol>{''.join(map(_item, steps))}</ol>\n\n"
    rows = "".join(map(_row, report.layers))
    rows += "".join(_cells(overview.NOT_RUN, _code(name), "", "") for name in overview.left_out(report))
    yield f"<table><tr><th>Verdict</th><th>Layer</th><th>Reason</th><th>Time</th></tr>{rows}</table>\n\n"
    if notes := [f"{layer.name}: {note}" for layer in report.layers for note in layer.notes]:
        yield f"<ul>{''.join(f'<li>{_code(note)}</li>' for note in notes[:_MOST_DETAILS])}</ul>\n\n"
    for layer, check in troubles[:_MOST_DETAILS]:
        heading = f"<summary>{_MARKS[check.verdict]} {_code(_title(layer, check))}</summary>"
        yield f"<details>{heading}{_code(check.message, 'pre')}</details>\n\n"
    if troubles[_MOST_DETAILS:]:
        yield f"And {len(troubles) - _MOST_DETAILS} more. `tiercel report` has them all.\n"


def _overview(report: Report) -> Iterator[str]:
    if scope := overview.scope(report):
        yield f"<b>Ran {_code(scope)}</b>"
    if origin := report.origin:
        facts = [f"{label} {_code(value)}" for label, value in overview.circumstances(report)]
        yield " · ".join([_code(origin.command), *facts, time.strftime(_DATE, time.gmtime(origin.started))])
    for title, kinds in overview.tallies(report).items():
        if kinds:
            yield f"{title}: {', '.join(f'{number:,} {kind}' for kind, number in kinds.items())}"


def _item(step: NextStep) -> str:
    lines = "\n".join(filter(None, [step.check, step.detail, step.command and f"$ {step.command}"]))
    return f"<li>{_code(step.title)}{_code(lines, 'pre')}</li>"


def _row(layer: LayerResult) -> str:
    partly = " (partial)" if overview.PARTIAL.of(layer) else ""
    return _cells(
        f"{_MARKS[layer.verdict]} {layer.verdict}{' (advisory)' * layer.advisory}{partly}",
        _code(layer.name),
        _code(layer.reason.partition("\n")[0]),
        show_time(layer),
    )


def _cells(*cells: str) -> str:
    return f"<tr><td>{'</td><td>'.join(cells)}</td></tr>"


def _append(path: Path, blocks: Iterator[str]) -> None:
    with path.open("ab") as file:
        room = SUMMARY_LIMIT - file.tell() - len(_CUT_SHORT)
        for data in map(str.encode, blocks):
            if len(data) > room:
                file.write(_CUT_SHORT if room >= 0 else b"")
                return
            room -= file.write(data)
