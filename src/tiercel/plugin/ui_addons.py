"""Gives each test's `ui` its healer, baselines and judge, and attaches the results to the test's report.

Nothing is written here, because a worker may be one of many, or on another host. See `ui_summary`.
"""

from collections.abc import Callable, Generator, Sequence
from functools import cache, cached_property, partial

import msgspec
import pytest
from msgspec import Struct

from tiercel.core.errors import Unproven
from tiercel.core.fields import AWAITS_PATCH
from tiercel.core.files import relative
from tiercel.core.verdicts import Check, Verdict
from tiercel.plugin import engines
from tiercel.plugin.hooks.outcomes import CHECKS
from tiercel.plugin.project import project, record
from tiercel.plugin.state import CHILDREN, UI_OUTCOMES
from tiercel.ui.api.subject import Addons
from tiercel.ui.errors import UiError
from tiercel.ui.healing import heals, memories
from tiercel.ui.healing.healer import Findings, Healer
from tiercel.ui.healing.heals import Heal
from tiercel.ui.healing.memories import Entry, Key
from tiercel.ui.screenshots.baselines import Baselines, folder_for

ROSTERS = "tiercel_rosters"
"""The attribute of each process's first outcome report, with its `Rosters`."""
Rosters = dict[str, dict[str, str]]
"""For each test file with memory or baselines, the ids and names of all its tests, selected or not."""
_PLUGIN = "tiercel.ui_addons"
_PROVIDED = pytest.StashKey[tuple[Addons, list[Heal]]]()


class Outcome(Struct, frozen=True, omit_defaults=True):
    """What one test sends to the summary. Paths are relative to pytest's root."""

    file: str
    passed: bool
    heals: tuple[Heal, ...] = ()
    sightings: tuple[Entry, ...] = ()
    keys: tuple[Key, ...] = ()
    baselines: tuple[str, ...] = ()
    updates: dict[str, bytes] = {}
    renderer: str = ""


class _Collector:
    def __init__(self, session: pytest.Session) -> None:
        config = session.config
        self._config = project(config).config
        self._rosters = _rosters(session)
        self._is_a_pytest_layer = bool(config.option.tiercel_results)
        self._is_audit = project(config).stub is not None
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

    def provide(self, item: pytest.Item) -> Addons:
        """The add-ons for one test."""
        config, attempt, healed = self._config, record(item), list[Heal]()

        def report(heal: Heal) -> None:
            healed.append(heal)
            if heal.for_report() not in (listed := attempt.extra.setdefault(heals.HEALS.name, [])):
                listed.append(heal.for_report())

        def choose(description: str, candidates: Sequence[str]) -> int | None:
            from tiercel.plugin.fixtures.judge_fixture import judge_for

            return judge_for(item).choose(description, candidates)

        def advise(picture: Callable[[], bytes], question: str) -> None:
            from tiercel.plugin.fixtures.judge_fixture import judge_for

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
        name, renderer = engines.name_on_any(item), engines.settings_for(item).renderer
        baselines = Baselines(config.screenshots, item.path, name, update=update, renderer=renderer)
        addons = Addons(healer if config.healing.enabled else None, baselines, advise)
        item.stash[_PROVIDED] = addons, healed
        return addons

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.when == "teardown" and (provided := item.stash.get(_PROVIDED, None)):
            del item.stash[_PROVIDED]
            passed = report.passed and record(item).verdict is Verdict.PASSED
            self._unsent.append(_outcome(item, passed, *provided))
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None, None, None]:
        if report.when == "teardown" and self._unsent:
            if not self._is_audit:  # a stub service's pages are not the app's
                setattr(report, UI_OUTCOMES, msgspec.to_builtins(self._unsent))
                setattr(report, ROSTERS, self._rosters)
                self._rosters = {}
                healed = [heal for outcome in self._unsent if outcome.passed for heal in outcome.heals]
                if doubt := heals.doubt(self._config.healing, healed):
                    self._make_unproven(report, doubt)
            self._unsent.clear()
        return (yield)

    def _make_unproven(self, report: pytest.TestReport, doubt: str) -> None:
        """Changes only the report. The test's record stays passed, so that its dependents still run."""
        own, *others = msgspec.convert(getattr(report, CHECKS), tuple[Check, ...])
        if own.verdict is not Verdict.PASSED:
            return
        own = AWAITS_PATCH.added(msgspec.structs.replace(own, verdict=Verdict.UNPROVEN, message=doubt), True)
        setattr(report, CHECKS, msgspec.to_builtins([own, *others]))
        if not (own.advisory or report.failed) and (self._is_a_pytest_layer or not heals.tell_layer(doubt)):
            report.outcome, report.longrepr = "failed", doubt


def _tests_in(node: pytest.Item | pytest.Collector) -> list[pytest.Item] | None:
    """Its tests, or None if part of it was not collected, as happens when one test is named."""
    if isinstance(node, pytest.Item):
        return [node]
    found = [_tests_in(child) for child in node.stash.get(CHILDREN, [])]
    return [test for tests in found for test in tests or ()] if found and all(found) else None


def _rosters(session: pytest.Session) -> Rosters:
    return {
        relative(file.path, session.config.rootpath): {
            test.nodeid: engines.name_on_any(test) for test in tests
        }
        for file in {
            item.getparent(pytest.Module) for item in session.items if isinstance(item, pytest.Function)
        }
        if file
        and (memories.path_for(file.path).exists() or folder_for(file.path).exists())
        and (tests := _tests_in(file))
    }


def _outcome(item: pytest.Item, passed: bool, addons: Addons, healed: list[Heal]) -> Outcome:
    stored = partial(relative, start=item.config.rootpath)
    assert addons.baselines
    return Outcome(
        stored(item.path),
        passed,
        tuple(healed),
        tuple(addons.healer.sightings) if addons.healer else (),
        tuple(addons.healer.keys) if addons.healer else (),
        tuple(map(stored, addons.baselines.used)),
        {stored(path): picture for path, picture in addons.baselines.updates.items()},
        addons.baselines.renderer,
    )


def addons_for(item: pytest.Item) -> Addons:
    """The add-ons for one test. The first call registers the hooks that collect their results."""
    collector = item.config.pluginmanager.get_plugin(_PLUGIN)
    if not isinstance(collector, _Collector):
        item.config.pluginmanager.register(collector := _Collector(item.session), _PLUGIN)
    return collector.provide(item)
