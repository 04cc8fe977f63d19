"""What to do about a report, most urgent first. No I/O."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from tiercel.core.fields import FLAKY, GATES, Field
from tiercel.core.text import shorten
from tiercel.core.verdicts import Check, LayerResult, Report, Verdict, count
from tiercel.report.terminal import TROUBLED, is_configured

_HEALS = Field("heals", list[object])
_LONGEST_LINE = 300


class NextStep(Struct, frozen=True, omit_defaults=True):
    """One entry of the report's "What to do next" list."""

    title: str
    detail: str = ""
    command: str = ""
    layer: str | None = None
    check: str | None = None
    """Where to look first."""


def headline(message: str) -> str:
    """Its first line, without the module of an exception's class."""
    line = re.sub(r"^(?:\w+\.)+(?=[A-Z]\w*: )", "", message.lstrip().partition("\n")[0])
    return shorten(line, _LONGEST_LINE, "…")


def next_steps(report: Report) -> list[NextStep]:
    """Blocking layers first, then doubts about the run, then warnings."""
    blocking = [layer for layer in report.layers if layer.verdict in TROUBLED and not layer.advisory]
    blocking.sort(key=lambda layer: layer.verdict is not Verdict.FAILED)
    steps = [
        *map(_fix, blocking),
        *(NextStep("Find out why the run is unproven", doubt) for doubt in report.doubts),
    ]
    if report.verdict is Verdict.UNPROVEN and not steps:
        steps.append(NextStep("Find out why nothing ran", "Nothing passed or failed.", "tiercel doctor"))
    steps += _cautions(report)
    if report.verdict is Verdict.PASSED and any(map(is_configured, report.layers)):
        detail = "This checks that the current files are the ones that passed."
        steps.append(NextStep("Verify before you release", detail, "tiercel verify"))
    return steps


def _fix(layer: LayerResult) -> NextStep:
    culprits = [check for check in layer.checks if check.verdict is layer.verdict and not check.advisory]
    again = shlex.join(["tiercel", "run", layer.name]) if is_configured(layer) else ""
    what = f"{count(len(culprits), 'check')} in {layer.name}" if culprits else layer.name
    title = f"Fix {what}" if layer.verdict is Verdict.FAILED else f"Find out why {what} proved nothing"
    if not culprits:
        return NextStep(title, headline(layer.reason), again, layer.name)
    return NextStep(title, headline(culprits[0].message), again, layer.name, culprits[0].id)


def _cautions(report: Report) -> Iterator[NextStep]:
    """Things that leave the verdict unchanged, but make it less trustworthy."""
    every = ((layer, check) for layer in report.layers for check in layer.checks)
    marked = [(layer, check) for layer, check in every if check.extra or check.verdict in TROUBLED]

    def step(found: list[tuple[LayerResult, Check]], title: str, noun: str, *rest: str) -> Iterator[NextStep]:
        for layer, check in found[:1]:
            detail, command = rest or (headline(check.message), "")
            yield NextStep(title.format(count(len(found), noun)), detail, command, layer.name, check.id)

    def having(field: Field[Any]) -> list[tuple[LayerResult, Check]]:
        return [(layer, check) for layer, check in marked if field.of(check)]

    healed = "A selector found nothing, and a similar element was used."
    yield from step(having(_HEALS), "Review the healed selectors in {}", "test", healed, "tiercel heal")
    yield from step(having(FLAKY), "Fix {}", "flaky test", "It passed only on a retry.", "tiercel flaky")
    advice = [
        (layer, one) for layer, one in marked if one.verdict in TROUBLED and (one.advisory or layer.advisory)
    ]
    yield from step(advice, "Review {} that did not pass", "advisory check")
    for layer in report.layers:
        reason = headline(layer.reason)
        if layer.verdict is Verdict.SKIPPED and not all((GATES.of(layer) or {}).values()):
            yield NextStep(f"Open the gate of {layer.name}", reason, "tiercel doctor", layer.name)
        if layer.advisory and layer.verdict in TROUBLED and not layer.checks:
            yield NextStep(f"Review {layer.name}, which is advisory", reason, "", layer.name)
        if layer.leaks:
            title = f"Stop {layer.name} from leaving {count(len(layer.leaks), 'process')} behind"
            yield NextStep(title, headline(layer.leaks[0].command), "", layer.name)
