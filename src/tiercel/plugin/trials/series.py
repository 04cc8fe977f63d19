"""Joins the trials of a test into one attempt, and into the three reports that pytest expects."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Literal

import pytest
from msgspec import Struct, convert, structs

from tiercel.core.errors import Unproven
from tiercel.core.fields import Field
from tiercel.core.secrets import mask, mask_name
from tiercel.core.verdicts import Check, Verdict
from tiercel.evals.cases import CASE, Case
from tiercel.evals.statistics import Rate, Rule, drop
from tiercel.plugin import _compat, state
from tiercel.plugin.hooks import outcomes
from tiercel.plugin.project import ATTEMPT, Attempt, project
from tiercel.plugin.trials.cases import ARGUMENT, LEVEL, inputs_of
from tiercel.project import journal
from tiercel.runner.fields import TRIALS
from tiercel.runner.history.rates import recorded_rates

_MOST_SHOWN = 3
_DROPPED = Field("dropped", str)
_HISTORY = pytest.StashKey[dict[str, dict[str, list[Rate]]]]()


class Trial(Struct, frozen=True):
    """One run of the test."""

    verdict: Verdict
    """Of its setup and body."""
    message: str
    attempt: Attempt
    reports: list[pytest.TestReport]

    @property
    def beside(self) -> tuple[Check, ...]:
        """The checks that it reported apart from its own."""
        return convert(getattr(self.reports[-1], outcomes.CHECKS), tuple[Check, ...])[1:]

    @property
    def teardown_failure(self) -> str:
        """Empty if its teardown passed."""
        later = "\n\n".join(self.attempt.messages).removeprefix(self.message)
        return later.strip()


class Series:
    """The trials of one test so far."""

    def __init__(self, item: pytest.Item, rule: Rule) -> None:
        self._item, self._rule = item, rule
        self.trials: list[Trial] = []
        self._verdicts: list[Verdict] = []
        case = _compat.parameters(item).get(ARGUMENT)
        self.case = case if isinstance(case, Case) else None

    def add(self, trial: Trial) -> None:
        """Count a trial whose body has ended."""
        self.trials.append(trial)
        self._verdicts.append(trial.verdict)

    def is_over(self) -> bool:
        """Whether no further trial is needed."""
        return self._is_skipped() or self._rule.is_over(self._verdicts)

    def _is_skipped(self) -> bool:
        return self.trials[0].verdict is Verdict.SKIPPED

    def reports(self) -> list[pytest.TestReport]:
        """The setup, call and teardown reports that stand for all trials."""
        if self._is_skipped():
            return self.trials[0].reports
        item, verdicts = self._item, self._verdicts
        rate, verdict = Rate.of(self._rule, verdicts), self._rule.verdict(verdicts)
        shown = next((trial for trial in self.trials if trial.verdict is not Verdict.PASSED), self.trials[-1])
        joined = item.stash[ATTEMPT] = self._joined_attempt(shown, rate)
        message = _explained(rate, [(trial.verdict, trial.message) for trial in self.trials])
        _compat.forget_output(item)  # each trial's message has its own output
        setup = self._report("setup", Verdict.PASSED)
        call = self._report("call", verdict, message)
        if verdict is Verdict.PASSED:  # or its message has them
            failed = [one.attempt for one in self.trials if one.attempt.failed and one.attempt.evidence.files]
            joined.earlier = tuple(one.as_failed() for one in failed[:_MOST_SHOWN])
        if joined.verdict is verdict:
            joined.messages = [message]
        dirty = [
            f"The teardown of trial {number} failed: {trial.teardown_failure}"
            for number, trial in enumerate(self.trials, 1)
            if trial.teardown_failure
        ]
        teardown = self._report("teardown", Verdict.FAILED if dirty else Verdict.PASSED, "".join(dirty[:1]))
        for report in (setup, call, teardown):
            same = [one for trial in self.trials for one in trial.reports if one.when == report.when]
            report.duration = sum(one.duration for one in same)
        call.start = self.trials[0].reports[0].start
        rated = [check for check in joined.checks if TRIALS.of(check)]
        lines = [f"{item.nodeid}: {rate}", *(f"{one.id}: {one.message.splitlines()[0]}" for one in rated)]
        lines += [f"{item.nodeid}: {dropped}"] if (dropped := _DROPPED.of(joined)) else []
        setattr(call, state.RATES, [mask(line) for line in lines])
        return [setup, call, teardown]

    def _joined_attempt(self, shown: Trial, rate: Rate) -> Attempt:
        joined = Attempt(self._item)
        joined.gates, joined.stub_uses = shown.attempt.gates, self.trials[0].attempt.stub_uses
        joined.seconds = sum(trial.attempt.seconds for trial in self.trials)
        joined.evidence.files += dict.fromkeys(
            file for trial in self.trials for file in trial.attempt.evidence.files
        )
        joined.extra = (CASE.entry(inputs) if (inputs := inputs_of(self._item)) else {}) | shown.attempt.extra
        joined.extra |= TRIALS.entry(rate)
        joined.checks = list(self._checks_beside())
        if dropped := drop(rate, _earlier_rates(self._item)):
            joined.extra |= _DROPPED.entry(dropped)
            joined.add_check(Check(f"{self._item.nodeid}::rate", Verdict.FAILED, dropped, advisory=True))
        return joined

    def _checks_beside(self) -> Iterator[Check]:
        """A level has a rate of its own. Any other check, such as a service's crash, counts at its worst."""
        by_id: dict[str, dict[int, Check]] = defaultdict(dict)
        for number, trial in enumerate(self.trials):
            for check in trial.beside:
                by_id[check.id][number] = max(by_id[check.id].get(number, check), check, key=_severity)
        for checks in by_id.values():
            worst = max(checks.values(), key=_severity)
            if LEVEL.of(worst) is None:
                yield worst
                continue
            unreached = Check(worst.id, Verdict.UNPROVEN, "The trial ended before this level.")
            each = [checks.get(number, unreached) for number in range(len(self.trials))]
            verdicts = [check.verdict for check in each]
            rate = Rate.of(self._rule, verdicts)
            message = _explained(rate, [(check.verdict, check.message) for check in each])
            rated = structs.replace(worst, verdict=self._rule.verdict(verdicts), message=message)
            yield TRIALS.added(rated, rate)

    def _report(
        self, when: Literal["setup", "call", "teardown"], verdict: Verdict, message: str = ""
    ) -> pytest.TestReport:
        make = _compat.report_maker(self._item.config, outcomes)
        return make(item=self._item, call=pytest.CallInfo.from_call(partial(_end, verdict, message), when))


def _end(verdict: Verdict, message: str) -> None:
    if verdict is Verdict.FAILED:
        pytest.fail(message, pytrace=False)
    if verdict is Verdict.UNPROVEN:
        raise Unproven(message)


def _severity(check: Check) -> tuple[bool, bool, bool]:
    troubled = check.verdict in (Verdict.FAILED, Verdict.UNPROVEN)
    return troubled, not check.advisory, check.verdict is Verdict.FAILED


def _explained(rate: Rate, trials: Sequence[tuple[Verdict, str]]) -> str:
    """The statistics, and then one trial for each of the first few ways to go wrong."""
    ways: dict[tuple[Verdict, str], list[int]] = defaultdict(list)
    for number, (verdict, message) in enumerate(trials, 1):
        if verdict is not Verdict.PASSED:
            ways[verdict, message.partition("\n")[0]].append(number)
    parts = [str(rate)]
    for (verdict, _), (first, *more) in list(ways.items())[:_MOST_SHOWN]:
        alike = f" (and {len(more)} more like it)" if more else ""
        parts.append(f"Trial {first}{alike}, {verdict}: {trials[first - 1][1]}")
    return "\n\n".join(parts)


def _earlier_rates(item: pytest.Item) -> list[Rate]:
    """Those of this layer: another may run the same test against another model."""
    if _HISTORY not in item.config.stash:
        by_test = item.config.stash.setdefault(_HISTORY, {})
        with suppress(Unproven):  # `tiercel run` says what is wrong with the history
            for (layer, test), rates in recorded_rates(project(item.config).config.root).items():
                by_test.setdefault(test, {})[layer] = rates
    by_layer = item.config.stash[_HISTORY].get(mask_name(item.nodeid), {})
    only = next(iter(by_layer)) if len(by_layer) == 1 else ""
    return by_layer.get(os.environ.get(journal.LAYER, only), [])
