"""The report on a terminal. Plain escapes rather than rich, which would double the time of a cached run."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from typing import TextIO

from tiercel.core.fields import KNOWN, NEEDS
from tiercel.core.files import shown
from tiercel.core.text import printable, shorten
from tiercel.core.verdicts import Check, LayerResult, Report, Verdict, count

_COLOURS = {Verdict.PASSED: "32", Verdict.FAILED: "1;31", Verdict.SKIPPED: "2", Verdict.UNPROVEN: "1;33"}
TROUBLED = (Verdict.FAILED, Verdict.UNPROVEN)
_MOST_CHECKS = 20
_MOST_LINES = 60
_LONGEST_LINE = 1000


def is_terminal(stream: TextIO) -> bool:
    """Whether the stream can show colours and redraw lines."""
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def on_github() -> bool:
    """Whether this is a step of GitHub Actions."""
    return os.environ.get("GITHUB_ACTIONS") == "true"


def without_workflow_commands(text: str) -> str:
    """GitHub's runner obeys "::" at the start of a line, even an indented one, and "##[" anywhere."""
    return re.sub(r"(?m)^([^\w!-~\n]*:)(?=[^\w!-~\n]*:)", r"\1.", text).replace("##[", "## [")


def show_seconds(seconds: float) -> str:
    """A duration, such as "2.5 s" or "3 min 4 s"."""
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds // 60:.0f} min {int(seconds % 60)} s"


def show_time(layer: LayerResult) -> str:
    """How long a layer took, or that it was cached."""
    return "cached" if layer.cached else show_seconds(layer.seconds) if layer.seconds else ""


def notes_of(layer: LayerResult) -> list[str]:
    """A layer's notes, and one for each process that it leaked."""
    leaks = [f"left a process behind, which was ended: {one.command} (pid {one.pid})" for one in layer.leaks]
    return [*layer.notes, *leaks]


def is_configured(layer: LayerResult) -> bool:
    """A layer of tiercel.toml, as opposed to a standalone command."""
    return layer.cached or NEEDS.of(layer) is not None


def hint_at_report(source: str = "") -> str:
    """The line that follows a failure. `source` is needed if its run is not the latest of this folder."""
    if source:
        from tiercel.shell.commands import NATIVE

        source = f" {NATIVE.quote(source)}"
    return f"For the details and the evidence, run: tiercel report{source}"


def _is_known(check: Check) -> bool:
    return check.advisory and bool(KNOWN.of(check))


class Screen:
    """Prints reports to a stream, in colour if it is a terminal. `names` set the width of the name column."""

    def __init__(self, stream: TextIO, names: Sequence[str] = ()) -> None:
        self.stream = stream
        self.name_width = max(map(len, names), default=0) + 2
        self._coloured = is_terminal(stream) and not os.environ.get("NO_COLOR")

    def text(self, text: str = "") -> None:
        """Print untrusted text, without its terminal escapes."""
        self.write(printable(text))

    def write(self, line: str) -> None:
        """Print a line that may be coloured. GitHub's workflow commands in it are disarmed."""
        self.write_raw(without_workflow_commands(line) if on_github() else line)

    def write_raw(self, line: str) -> None:
        """Print a line unchanged, apart from characters that the stream cannot encode."""
        encoding = self.stream.encoding or "utf-8"
        print(line.encode(encoding, "backslashreplace").decode(encoding), file=self.stream, flush=True)

    def _paint(self, verdict: Verdict, width: int = 0) -> str:
        word = verdict.ljust(width)
        return f"\x1b[{_COLOURS[verdict]}m{word}\x1b[0m" if self._coloured else word

    def row(self, layer: LayerResult) -> str:
        """A layer's line in the summary: verdict, name, reason and time."""
        reason = layer.reason.partition("\n")[0] + (" (advisory)" if layer.advisory else "")
        rest = printable(f"{layer.name:{self.name_width}} {reason:28} {show_time(layer)}")
        return f"  {self._paint(layer.verdict, 9)} {rest}".rstrip()

    def details(self, report: Report) -> None:
        """Why each thing did not pass. Advisory results come first, so that blocking ones are last."""
        for layer in sorted(report.layers, key=lambda layer: not layer.advisory):
            troubled = [check for check in layer.checks if check.verdict in TROUBLED]
            if is_configured(layer) and (known := sum(map(_is_known, troubled))):
                troubled = [check for check in troubled if not _is_known(check)]
                self.text(
                    f"{layer.name}: {count(known, 'known failure')} in the baseline; --json lists each.\n"
                )
            troubled.sort(key=lambda check: (check.advisory, check.verdict is not Verdict.FAILED))
            for check in troubled[:_MOST_CHECKS]:
                self._check(layer, check)
            if troubled[_MOST_CHECKS:]:
                self.text(
                    f"... and {len(troubled) - _MOST_CHECKS} more in {layer.name}; --json lists them all.\n"
                )
            explained = any(check.message and not check.advisory for check in troubled)
            if layer.verdict in TROUBLED:
                self._layer(layer, with_output=not explained)

    def _check(self, layer: LayerResult, check: Check) -> None:
        advice = " (advisory)" if check.advisory or layer.advisory else ""
        self.write(f"{self._paint(check.verdict)}{advice} {printable(f'{layer.name}: {check.id}')}")
        self._body(check.message, [path for path in check.evidence if not _is_named(path, check.message)])

    def _layer(self, layer: LayerResult, *, with_output: bool) -> None:
        heading, _, more = layer.reason.partition("\n")
        skips = Counter(check.message for check in layer.checks if check.verdict is Verdict.SKIPPED)
        if layer.verdict is Verdict.UNPROVEN and skips.total() == len(layer.checks):
            more += "".join(f"\n{number} skipped: {why}" for why, number in skips.most_common(5))
        body = f"{more}\n{layer.output if with_output else ''}"
        if body.strip() or layer.evidence:
            self.write(f"{self._paint(layer.verdict)} {printable(f'{layer.name}: {heading}')}")
            self._body(body, layer.evidence)

    def _body(self, message: str, evidence: Sequence[str]) -> None:
        lines = message.strip("\n").splitlines()
        if len(lines) > _MOST_LINES:
            left_out = f"[{len(lines) - _MOST_LINES} lines left out]"
            lines = [*lines[: _MOST_LINES // 3], left_out, *lines[_MOST_LINES // 3 - _MOST_LINES :]]
        lines = [shorten(line, _LONGEST_LINE) for line in lines]
        lines += [f"Evidence: {shown(path)}" for path in evidence]
        self.text("".join(f"    {line}".rstrip() + "\n" for line in lines))

    def summary(self, report: Report, *, rows: bool = True, hint: str = hint_at_report()) -> None:
        """Print each layer's row, the notes, the hint if something did not pass, and the verdict."""
        for layer in report.layers if rows else ():
            self.write(self.row(layer))
        notes = [f"{layer.name}: {note}" for layer in report.layers for note in notes_of(layer)]
        self.text("".join(f"\n{note}" for note in (*notes, *report.doubts)))
        if hint and report.verdict in TROUBLED:
            self.text(hint)
        self.write(f"Verdict: {self._paint(report.verdict)}{report.scope and f' ({report.scope})'}")


def _is_named(path: str, message: str) -> bool:
    """Whether the message points to this file already, or to its folder."""
    return shown(path) in message or f": {shown(os.path.dirname(path))}\n" in f"{message}\n"
