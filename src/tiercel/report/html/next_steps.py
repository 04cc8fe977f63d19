"""What to do about a report, most urgent first. No I/O."""

import re
from collections.abc import Iterator

from msgspec import Struct

from tiercel.core.fields import FLAKY, GATES, HEALS
from tiercel.core.text import shorten
from tiercel.core.verdicts import Check, LayerResult, Report, Verdict, count, has_patch
from tiercel.report.html.remedies import UPDATES, Remedies, update_for
from tiercel.report.overview import ADVISORY, PARTIAL, kind_of, left_out
from tiercel.report.terminal import TROUBLED, is_configured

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


def next_steps(report: Report, remedies: Remedies | None = None) -> list[NextStep]:
    """Blocking layers first, then doubts about the run, what is left to run, and warnings."""
    remedies = remedies or Remedies(report, {})
    blocking = [layer for layer in report.layers if layer.verdict in TROUBLED and not layer.advisory]
    blocking.sort(key=lambda layer: layer.verdict is not Verdict.FAILED)
    steps = [step for layer in blocking for step in (_fix(layer, remedies), *_accept(layer, remedies))]
    steps += (NextStep("Find out why the run is unproven", doubt) for doubt in report.doubts)
    if report.verdict is Verdict.UNPROVEN and not steps:
        steps.append(NextStep("Find out why nothing ran", "Nothing passed or failed.", "tiercel doctor"))
    steps += (*_left_to_run(report, remedies), *_cautions(report))
    if _would_verify(report, remedies):
        detail = "This checks that the current files are the ones that passed."
        steps.append(NextStep("Verify before you release", detail, remedies.verify))
    return steps


def _would_verify(report: Report, remedies: Remedies) -> bool:
    if report.verdict is not Verdict.PASSED or remedies.is_verify or any(map(PARTIAL.of, report.layers)):
        return False
    is_whole = any(map(is_configured, report.layers)) and (not left_out(report) or remedies.is_whole_profile)
    return is_whole and not any(HEALS.of(check) for layer in report.layers for check in layer.checks)


def _fix(layer: LayerResult, remedies: Remedies) -> NextStep:
    culprits = [check for check in layer.checks if check.verdict is layer.verdict and not check.advisory]
    what = f"{count(len(culprits), 'check')} in {layer.name}" if culprits else layer.name
    title = f"Fix {what}" if layer.verdict is Verdict.FAILED else f"Find out why {what} proved nothing"
    if not culprits:
        return NextStep(title, headline(layer.reason), remedies.again(layer), layer.name)
    return NextStep(title, headline(culprits[0].message), remedies.again(layer), layer.name, culprits[0].id)


def _accept(layer: LayerResult, remedies: Remedies) -> Iterator[NextStep]:
    """The other way to make a layer pass, for a change that was intended."""
    for update in UPDATES:
        if tests := [check for check in layer.checks if update_for(check) is update]:
            command = remedies.accept(layer, update, tests)
            how = "" if command else f" Then run {update.program} with {update.option}."
            title = f"Or accept the new {update.noun}s of {count(len(tests), 'test')} in {layer.name}"
            yield NextStep(title, f"Look at them first.{how}", command, layer.name, tests[0].id)
    has_failures = any(check.verdict is Verdict.FAILED and not check.advisory for check in layer.checks)
    if has_failures and (command := remedies.update_baseline(layer)):
        detail = "This accepts each of its failures as known, and removes stale entries."
        yield NextStep(f"Or update the baseline of {layer.name}", detail, command)


def _left_to_run(report: Report, remedies: Remedies) -> Iterator[NextStep]:
    """Its command runs everything: one that named only the rest would make another partial run."""
    narrowed = [layer.name for layer in report.layers if PARTIAL.of(layer)]
    lists = {"Not run": left_out(report), "Run only in part": narrowed}
    detail = " ".join(f"{label}: {', '.join(names)}." for label, names in lists.items() if names)
    if remedies.is_verify or any(map(is_configured, report.layers)):
        if detail:
            yield NextStep("Run the rest", detail, "tiercel run")
    elif remedies.original and remedies.has_layers and report.verdict is Verdict.PASSED:
        yield NextStep("Run the project's layers", "This report covers one command only.", "tiercel run")
    elif detail:
        yield NextStep("Run the rest", detail)


def _cautions(report: Report) -> Iterator[NextStep]:
    """Things that leave the verdict unchanged, but make it less trustworthy."""
    every = ((layer, check) for layer in report.layers for check in layer.checks)
    marked = [(layer, check) for layer, check in every if check.extra or check.verdict in TROUBLED]

    def step(found: list[tuple[LayerResult, Check]], title: str, noun: str, *rest: str) -> Iterator[NextStep]:
        for layer, check in found[:1]:
            detail, command = rest or (headline(check.message), "")
            yield NextStep(title.format(count(len(found), noun)), detail, command, layer.name, check.id)

    healed = [(layer, check) for layer, check in marked if has_patch(check)]
    detail = "A selector found nothing, and a similar element was used."
    yield from step(healed, "Review the healed selectors in {}", "test", detail, "tiercel heal")
    flaky = [(layer, check) for layer, check in marked if FLAKY.of(check)]
    command = "tiercel flaky" if any(is_configured(layer) for layer, _ in flaky) else ""
    yield from step(flaky, "Fix {}", "flaky test", "It passed only on a retry.", command)
    advice = [
        (its, one) for its, one in marked if kind_of(one.verdict, one.advisory or its.advisory) == ADVISORY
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
