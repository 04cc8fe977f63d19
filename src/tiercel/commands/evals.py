"""Review the judge's unsure cases, compare it with human verdicts, add cases, and track pass rates.

example:
  tiercel evals review
  tiercel evals add cases.jsonl test_refund
"""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import structs, to_builtins

from tiercel.commands.destinations import refuse_input
from tiercel.commands.options import add_repeatable, subcommands
from tiercel.commands.output import add_report_options, finish
from tiercel.config import load_or_default
from tiercel.core.errors import Unproven, UsageError
from tiercel.core.files import shown
from tiercel.core.secrets import mask, mask_data, mask_stored
from tiercel.core.text import shorten
from tiercel.core.verdicts import Check, ExitCode, LayerResult, Report, Verdict, count
from tiercel.evals.statistics import drop, show_rate, wilson
from tiercel.project.evidence import STORE, Evidence
from tiercel.report.terminal import Screen

if TYPE_CHECKING:
    from tiercel.evals.reviews import Review, Reviews

_LONGEST_SHOWN = 600


def configure(parser: argparse.ArgumentParser) -> None:
    """Add `review`, `agreement`, `add` and `rates`."""
    add_command = subcommands(parser)

    def command(handler: Callable[[argparse.Namespace], int], summary: str, example: str) -> Any:
        name = handler.__name__.strip("_")
        description = f"{summary.capitalize()}.\n\nexample:\n  tiercel evals {name} {example}".rstrip()
        return add_command(name, handler, summary, description)

    review = command(_review, "list the unsure cases, and save your verdicts", "3f2a9c01b7de yes")
    review.add_argument("id", nargs="?", metavar="ID", help="the case to decide")
    review.add_argument("verdict", nargs="?", choices=("yes", "no"), help="your verdict on it")
    review.add_argument("--json", action="store_true", help="print the cases as JSON")

    agreement = command(_agreement, "compare the judge with the human verdicts", "--at-least 0.9")
    agreement.add_argument(
        "--at-least", type=float, default=0.8, metavar="SHARE", help="minimum agreement (default: 0.8)"
    )
    add_report_options(agreement)

    add = command(_add, "turn a logged failure into a new case", "cases.jsonl test_refund --set expected=42")
    add.add_argument("cases", type=Path, metavar="CASES", help="the JSON Lines or CSV file to add it to")
    add.add_argument(
        "test", nargs="?", default="", metavar="TEST", help="part of the test's id (default: any)"
    )
    add.add_argument(
        "--log", type=Path, metavar="FILE", help=f"the log, in JSON Lines (default: {STORE}/failures.jsonl)"
    )
    add.add_argument("--line", type=int, metavar="N", help="take the failure on this line of the log")
    add_repeatable(add, "--set", "NAME=VALUE", "set this field")

    add_report_options(command(_rates, "show each test's latest pass rate, and fail if it has dropped", ""))


def _say(text: str) -> None:
    Screen(sys.stdout).text(mask(text))


def _review(options: argparse.Namespace) -> int:
    from tiercel.evals.reviews import Reviews

    if options.id and not options.verdict:
        raise UsageError(f'Give the verdict too: "tiercel evals review {options.id} yes", or "... no".')
    reviews = Reviews(load_or_default().root)
    moved = reviews.keep({options.id: options.verdict} if options.id else {})
    cases = reviews.all()
    waiting = {id: one for id, one in cases.items() if not one.verdict}
    leanings = [
        one.judge == one.verdict for one in cases.values() if one.verdict and one.judge in ("yes", "no")
    ]
    if options.json:
        listed = [{"id": id, **to_builtins(one)} for id, one in cases.items()]
        data = {"format": 1, "cases": listed, "agreed": sum(leanings), "of": len(leanings)}
        print(json.dumps(mask_data(data)))
        return ExitCode.PASSED
    for id, one in () if options.id else waiting.items():
        _say(_described(id, one, reviews))
    if moved:
        _say(f"Moved {count(moved, 'verdict')} to {shown(reviews.kept)}, for you to commit.")
    _say(f"{count(len(waiting), 'case')} to review, {len(cases) - len(waiting)} decided.")
    if waiting:
        _say(f'Run "tiercel evals review ID yes|no", or fill in "verdict" in {shown(reviews.pending)}.')
    if leanings:
        _say(f"Where the judge leaned one way, it agreed in {sum(leanings)} of {len(leanings)}.")
    return ExitCode.PASSED


def _described(id: str, review: "Review", reviews: "Reviews") -> str:
    text = shown(reviews.picture(review.image)) if review.image else mask(review.text or "")
    quoted = (f"| {line}" for line in shorten(text, _LONGEST_SHOWN).splitlines())
    lines = [review.test, *quoted, f"judge: {review.judge}. {review.reason}"]
    return f"{id}  {review.question}\n" + "".join(f"    {line}\n" for line in lines if line)


def _agreement(options: argparse.Namespace) -> int:
    from tiercel.evals.judge import Judge
    from tiercel.services.group import ServiceGroup

    if not 0 <= options.at_least <= 1:
        raise UsageError(f"--at-least is a share from 0 to 1, such as 0.9, but is {options.at_least:g}.")
    config = load_or_default()
    with (
        ServiceGroup.joining_layer(config, Evidence.for_project(config.root)) as services,
        closing(Judge(config, lambda: services.values)) as judge,
    ):
        decided = [(one, judge.second_opinion(one)) for one in judge.reviews.all().values() if one.verdict]
    if not decided:
        raise Unproven('No case has a person\'s verdict yet. "tiercel evals review" lists the pending cases.')
    differing = [(one, said) for one, said in decided if said != one.verdict]
    n, agreed = len(decided), len(decided) - len(differing)
    wrong = Counter(said.answer for _, said in differing)
    lines = [
        f"The judge agrees with {agreed} of {count(n, 'verdict')}: {show_rate(agreed, n)}.",
        f"Wrongly yes: {wrong['yes']}. Wrongly no: {wrong['no']}. Unsure: {wrong['unsure']}.",
        *(
            f"{one.id}  {one.question} A person says {one.verdict}, the judge {said}"
            for one, said in differing
        ),
    ]
    holds = agreed / n >= options.at_least
    extra = {"n": n, "agreed": agreed, "rate": agreed / n, "interval": wilson(agreed, n)}
    check = Check("agreement", Verdict.PASSED if holds else Verdict.FAILED, "\n".join(lines), extra=extra)
    return finish(Report((LayerResult.of("evals", [check]),)), options, before=check.message if holds else "")


def _add(options: argparse.Namespace) -> int:
    from tiercel.evals.cases import CASE, add_case
    from tiercel.evals.failures import find_failure, is_ours
    from tiercel.runner.history.rates import recorded_fields

    if wrong := next((one for one in options.set if one.find("=") < 1), None):
        raise UsageError(f'--set takes NAME=VALUE, but got "{wrong}".')
    root = load_or_default().root
    log = options.log or root / STORE / "failures.jsonl"
    refuse_input(options.cases, [log])
    fields = entry = find_failure(log, options.test, options.line, is_own=not options.log)
    origin = {}
    if is_ours(entry):
        test = str(entry["test"])
        fields = recorded_fields(root, str(entry["run"]), str(entry["group"]), test).get(CASE.name, {})
        origin = {"failed_test": test, "failed_with": str(entry["error"])}
    fields = fields | dict(one.split("=", 1) for one in options.set)
    case, lacking = add_case(options.cases, mask_data(fields, mask_stored), mask_data(origin, mask_stored))
    _say(f'Added the case "{case.id}" to {shown(options.cases)}, with {", ".join(case)}.')
    if lacking:
        _say(f"The other cases also have {', '.join(lacking)}. Fill that in.")
    return ExitCode.PASSED


def _rates(options: argparse.Namespace) -> int:
    from tiercel.runner.fields import TRIALS
    from tiercel.runner.history.rates import recorded_rates

    layers: dict[str, list[Check]] = {}
    lines = []
    for (layer, test), (*earlier, last) in sorted(recorded_rates(load_or_default().root).items()):
        check = Check(test, Verdict.PASSED, str(last), extra=TRIALS.entry(last))
        if dropped := drop(last, earlier):
            check = structs.replace(check, verdict=Verdict.FAILED, message=dropped)
        layers.setdefault(layer, []).append(check)
        lines.append(f"{layer}: {test}: {last}")
    if not layers:
        raise Unproven(
            'The history has no test with trials. "tiercel run" records them; plain pytest does not.'
        )
    report = Report(tuple(LayerResult.of(name, checks) for name, checks in layers.items()))
    return finish(report, options, before="\n".join(lines))
