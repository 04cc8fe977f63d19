"""What the page and GitHub's summary say first: what ran, on what, and how much of it passed. No I/O."""

from collections import Counter
from collections.abc import Iterable

from tiercel.core.fields import Field
from tiercel.core.verdicts import Report, Verdict, count
from tiercel.report.terminal import TROUBLED

PARTIAL = Field("partial", bool)
"""The runner's field, which this package may not import."""
ADVISORY = "advisory"
NOT_RUN = "not run"
_KINDS = (Verdict.FAILED, Verdict.UNPROVEN, ADVISORY, Verdict.SKIPPED, Verdict.PASSED, NOT_RUN)


def kind_of(verdict: Verdict, advisory: bool) -> str:
    """What a layer or a check is counted and filtered as. One that cannot block is not counted as failed."""
    return ADVISORY if advisory and verdict in TROUBLED else verdict


def left_out(report: Report) -> tuple[str, ...]:
    """The project's layers that were not asked for."""
    return report.origin.left_out if report.origin else ()


def tallies(report: Report) -> dict[str, dict[str, int]]:
    """How many layers, and how many checks, there are of each kind. The worst kind is first."""

    def tally(kinds: Iterable[str]) -> dict[str, int]:
        numbers = Counter(kinds)
        return {str(kind): numbers[kind] for kind in _KINDS if numbers[kind]}

    layers = [kind_of(layer.verdict, layer.advisory) for layer in report.layers]
    checks = (
        kind_of(one.verdict, one.advisory or its.advisory) for its in report.layers for one in its.checks
    )
    return {"Layers": tally(layers + [NOT_RUN] * len(left_out(report))), "Checks": tally(checks)}


def scope(report: Report) -> str:
    """How a partial run falls short of a whole one, such as "1 of 5 layers". It is "" for a whole run."""
    parts = [report.scope] if report.scope else []
    if narrowed := [layer.name for layer in report.layers if PARTIAL.of(layer)]:
        parts.append(f"only part of {count(len(narrowed), 'layer') if narrowed[1:] else narrowed[0]}")
    return ", ".join(parts)


def heading(report: Report) -> str:
    """The verdict, in words that keep a partial run from being taken for a whole pass."""
    return "partial run passed" if report.verdict is Verdict.PASSED and scope(report) else report.verdict


def circumstances(report: Report) -> list[tuple[str, str]]:
    """The commit, the state of the files and the profile, each as a label and its value."""
    if not (origin := report.origin):
        return []
    tree = {True: "clean", False: "has uncommitted changes", None: ""}[origin.clean]
    pairs = [("commit", (origin.commit or "")[:10]), ("tree", tree), ("profile", origin.profile or "")]
    return [(label, value) for label, value in pairs if value]
