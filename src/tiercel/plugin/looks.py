"""Lends each test's `ui` its healer, baselines and judge, and sends what came of them with its report.

Nothing is written here: a worker may be one of many, or on another host. See `looks_summary`.
"""

import os
from collections.abc import Callable, Generator, Sequence
from functools import cache, cached_property
from pathlib import Path

import msgspec
import pytest
from msgspec import Struct

from tiercel.core.errors import Unproven
from tiercel.core.verdicts import Check, Verdict
from tiercel.plugin.project import project, record
from tiercel.plugin.ui import OUTCOME
from tiercel.ui.baselines import Baselines
from tiercel.ui.errors import UiError
from tiercel.ui.healing import heals, memories
from tiercel.ui.healing.healer import Findings, Healer
from tiercel.ui.healing.heals import Heal
from tiercel.ui.healing.memories import Entry, Key
from tiercel.ui.looks import Looks

_PLUGIN = "tiercel.looks"
_LENT = pytest.StashKey[tuple[Looks, list[Heal]]]()


class Outcome(Struct, frozen=True, omit_defaults=True):
    """Paths are relative to pytest's root."""

    file: str
    passed: bool
    heals: tuple[Heal, ...] = ()
    sightings: tuple[Entry, ...] = ()
    keys: tuple[Key, ...] = ()
    baselines: tuple[str, ...] = ()
    updates: dict[str, bytes] = {}


class _Lender:
    def __init__(self, config: pytest.Config) -> None:
        self._config = project(config).config
        self._is_audit = project(config).hollow is not None
        self._read = cache(memories.read)
        self._unsent: list[Outcome] = []
        """One for each trial of the running test."""

    @cached_property
    def _findings(self) -> Findings:
        findings: Findings = {}
        for heal in (heal for found in heals.read(self._config.root).values() for heal in found):
            if heal.finding:
                findings.setdefault(heal.old, {})[heal.finding.key] = heal.finding
        return findings

    def lend(self, item: pytest.Item) -> Looks:
        config, attempt, healed = self._config, record(item), list[Heal]()

        def report(heal: Heal) -> None:
            healed.append(heal)
            attempt.extra.setdefault(heals.EXTRA, []).append(heal.for_report())

        def choose(description: str, candidates: Sequence[str]) -> int | None:
            from tiercel.plugin.judge_sessions import judge_for

            return judge_for(item).choose(description, candidates)

        def advise(picture: Callable[[], bytes], question: str) -> None:
            from tiercel.plugin.judge_sessions import judge_for

            try:
                attempt.add_check(judge_for(item).looks_like(picture(), question))
            except (UiError, Unproven) as error:
                id = f"{item.nodeid}::looks like {question}"
                attempt.add_check(Check(id, Verdict.UNPROVEN, str(error), advisory=True))

        healer = Healer(
            config.healing,
            config.root,
            self._findings,
            remembered=lambda: self._read(memories.path_for(item.path)),
            judge=choose,
            report=report,
        )
        update = item.config.option.tiercel_update_screenshots
        baselines = Baselines(config.screenshots, item.path, item.location[2], update=update)
        looks = Looks(healer if config.healing.enabled else None, baselines, advise)
        item.stash[_LENT] = looks, healed
        return looks

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.when == "teardown" and (lent := item.stash.get(_LENT, None)):
            del item.stash[_LENT]
            passed = report.passed and record(item).verdict is Verdict.PASSED
            self._unsent.append(_outcome(item, passed, *lent))
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "teardown" and self._unsent:
            if not self._is_audit:  # a hollow service's pages are not the app's
                setattr(report, OUTCOME, msgspec.to_builtins(self._unsent))
            self._unsent.clear()


def _outcome(item: pytest.Item, passed: bool, looks: Looks, healed: list[Heal]) -> Outcome:
    def relative(path: Path) -> str:
        return os.path.relpath(path, item.config.rootpath).replace(os.sep, "/")

    assert looks.baselines
    return Outcome(
        relative(item.path),
        passed,
        tuple(healed),
        tuple(looks.healer.sightings) if looks.healer else (),
        tuple(looks.healer.keys) if looks.healer else (),
        tuple(map(relative, looks.baselines.used)),
        {relative(path): picture for path, picture in looks.baselines.updates.items()},
    )


def looks_for(item: pytest.Item) -> Looks:
    lender = item.config.pluginmanager.get_plugin(_PLUGIN)
    if not isinstance(lender, _Lender):
        item.config.pluginmanager.register(lender := _Lender(item.config), _PLUGIN)
    return lender.lend(item)
