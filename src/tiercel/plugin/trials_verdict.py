"""Joins the trials of a test into one record, and into the three reports that pytest expects."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Literal

import pytest
from msgspec import Struct, convert, structs, to_builtins

from tiercel.core.errors import Unproven
from tiercel.core.secrets import mask, mask_name
from tiercel.core.verdicts import Check, Verdict
from tiercel.evals.cases import Case
from tiercel.evals.statistics import Rate, Rule, drop
from tiercel.plugin import outcomes
from tiercel.plugin.judge import RATES
from tiercel.plugin.project import RECORD, Record, project
from tiercel.plugin.trials_cases import CASE, LEVEL, inputs_of
from tiercel.project import journal
from tiercel.runner.history.rates import FIELD, recorded_rates

_MOST_SHOWN = 3
_HISTORY = pytest.StashKey[dict[str, dict[str, list[Rate]]]]()


class Trial(Struct, frozen=True):
    verdict: Verdict
    """Of its set-up and body."""
    message: str
    record: Record
    reports: list[pytest.TestReport]

    @property
    def beside(self) -> tuple[Check, ...]:
        return convert(getattr(self.reports[-1], outcomes.CHECKS), tuple[Check, ...])[1:]

    @property
    def teardown_failure(self) -> str:
        later = "\n\n".join(self.record.messages).removeprefix(self.message)
        return later.strip()


class Series:
    def __init__(self, item: pytest.Item, rule: Rule) -> None:
        self._item, self._rule = item, rule
        self.trials: list[Trial] = []
        self._verdicts: list[Verdict] = []
        case = getattr(getattr(item, "callspec", None), "params", {}).get(CASE)
        self.case = case if isinstance(case, Case) else None

    def add(self, trial: Trial) -> None:
        self.trials.append(trial)
        self._verdicts.append(trial.verdict)

    def is_over(self) -> bool:
        return self._is_skipped() or self._rule.is_over(self._verdicts)

    def _is_skipped(self) -> bool:
        return self.trials[0].verdict is Verdict.SKIPPED

    def reports(self) -> list[pytest.TestReport]:
        if self._is_skipped():
            return self.trials[0].reports
        item, verdicts = self._item, self._verdicts
        rate, verdict = Rate.of(self._rule, verdicts), self._rule.verdict(verdicts)
        shown = next((trial for trial in self.trials if trial.verdict is not Verdict.PASSED), self.trials[-1])
        joined = item.stash[RECORD] = self._joined_record(shown, rate)
        message = _explained(rate, [(trial.verdict, trial.message) for trial in self.trials])
        item._report_sections.clear()  # each trial's message has its own output
        setup = self._report("setup", Verdict.PASSED)
        call = self._report("call", verdict, message)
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
        rated = [check for check in joined.checks if FIELD in (check.extra or ())]
        lines = [f"{item.nodeid}: {rate}", *(f"{one.id}: {one.message.splitlines()[0]}" for one in rated)]
        lines += [f"{item.nodeid}: {joined.extra['dropped']}"] if "dropped" in joined.extra else []
        setattr(call, RATES, [mask(line) for line in lines])
        return [setup, call, teardown]

    def _joined_record(self, shown: Trial, rate: Rate) -> Record:
        joined = Record(self._item)
        joined.gates, joined.stub_uses = shown.record.gates, self.trials[0].record.stub_uses
        joined.seconds = sum(trial.record.seconds for trial in self.trials)
        joined.evidence.files += dict.fromkeys(
            file for trial in self.trials for file in trial.record.evidence.files
        )
        joined.extra = ({CASE: inputs} if (inputs := inputs_of(self._item)) else {}) | shown.record.extra
        joined.extra[FIELD] = to_builtins(rate)
        joined.checks = list(self._checks_beside())
        if dropped := drop(rate, _earlier_rates(self._item)):
            joined.extra["dropped"] = dropped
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
            if LEVEL not in (extra := worst.extra or {}):
                yield worst
                continue
            unreached = Check(worst.id, Verdict.UNPROVEN, "The trial ended before this level.")
            each = [checks.get(number, unreached) for number in range(len(self.trials))]
            verdicts = [check.verdict for check in each]
            rate = Rate.of(self._rule, verdicts)
            yield structs.replace(
                worst,
                verdict=self._rule.verdict(verdicts),
                message=_explained(rate, [(check.verdict, check.message) for check in each]),
                extra=extra | {FIELD: to_builtins(rate)},
            )

    def _report(
        self, when: Literal["setup", "call", "teardown"], verdict: Verdict, message: str = ""
    ) -> pytest.TestReport:
        """Made without other plugins' hooks, which would look for fixtures that are gone."""
        plugins = self._item.config.pluginmanager
        wanted = (plugins.get_plugin("runner"), plugins.get_plugin("skipping"), outcomes)
        others = [plugin for plugin in plugins.get_plugins() if plugin not in wanted]
        make: Callable[..., pytest.TestReport] = plugins.subset_hook_caller(
            "pytest_runtest_makereport", others
        )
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
            for (layer, test), rates in recorded_rates(project(item.config).config.root, Rate).items():
                by_test.setdefault(test, {})[layer] = rates
    by_layer = item.config.stash[_HISTORY].get(mask_name(item.nodeid), {})
    only = next(iter(by_layer)) if len(by_layer) == 1 else ""
    return by_layer.get(os.environ.get(journal.LAYER, only), [])
