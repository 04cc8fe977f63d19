"""Writes locator memory and baselines, and lists heals, in the one process that has all of a run's
reports."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import pytest

from tiercel.core.errors import UsageError
from tiercel.core.files import shown, write_atomically
from tiercel.core.secrets import mask
from tiercel.core.verdicts import count
from tiercel.plugin.project import project
from tiercel.plugin.state import UI_OUTCOMES
from tiercel.plugin.ui_addons import ROSTERS, Outcome, Rosters
from tiercel.process.platform.locks import locked
from tiercel.ui.healing import heals, memories
from tiercel.ui.healing.memories import Key
from tiercel.ui.healing.scoring import Memory
from tiercel.ui.screenshots import baselines


class Summary:
    """The "heals and screenshots" section of pytest's summary."""

    def __init__(self, session: pytest.Session, reports: Sequence[pytest.TestReport]) -> None:
        self._base = session.config.rootpath
        self._root = project(session.config).config.root
        self._tests: dict[str, list[Outcome]] = {}
        self._files: dict[Path, list[Outcome]] = defaultdict(list)
        for report in sorted(reports, key=lambda report: report.nodeid):
            for outcome in msgspec.convert(getattr(report, UI_OUTCOMES, ()), list[Outcome]):
                self._tests.setdefault(report.nodeid, []).append(outcome)
                self._files[self._base / outcome.file].append(outcome)
        self._passed = self._whole_files(reports)
        self._lines = [*self._heals(), *self._baselines(), *self._memories()]

    def _whole_files(self, reports: Sequence[pytest.TestReport]) -> dict[Path, dict[str, bool]]:
        """The files in which every test ran, with whether each passed, whether or not it used `ui`."""
        rosters: Rosters = {}
        for report in reports:
            rosters |= getattr(report, ROSTERS, {})
        finished = {report.nodeid for report in reports if report.when == "teardown"}
        passed = {report.nodeid for report in reports if report.when == "call"}
        passed -= {report.nodeid for report in reports if not report.passed}
        passed -= {test for test, outcomes in self._tests.items() if not all(one.passed for one in outcomes)}
        return {
            self._base / file: {
                **dict.fromkeys(roster.values(), True),
                **{name: False for test, name in roster.items() if test not in passed},  # on any engine
            }
            for file, roster in rosters.items()
            if roster.keys() <= finished
        }

    def _heals(self) -> Iterator[str]:
        proven = {
            test: [heal for outcome in outcomes if outcome.passed for heal in outcome.heals]
            for test, outcomes in self._tests.items()
        }
        heals.update(self._root, proven)
        every = (heal for outcomes in self._tests.values() for outcome in outcomes for heal in outcome.heals)
        distinct = {(heal.file, heal.line, heal.old, heal.new): heal for heal in every}
        yield from map(str, distinct.values())
        if any(proven.values()):
            yield f'{count(len(distinct), "selector")} healed. "tiercel heal" shows the patch to the tests.'

    def _baselines(self) -> Iterator[str]:
        for outcome in (outcome for outcomes in self._files.values() for outcome in outcomes):
            for name, picture in outcome.updates.items():
                write_atomically(self._base / name, picture)
                yield f"Wrote the baseline {shown(self._base / name)}"
        used = {
            file: {self._base / name for outcome in outcomes for name in outcome.baselines}
            for file, outcomes in self._files.items()
        }
        unused, renderers = {}, {one.renderer for outcomes in self._files.values() for one in outcomes}
        for file, passed in self._passed.items():
            unused[str(file)] = [*map(str, baselines.unused(file, passed, used.get(file, ()), renderers))]
            yield from (f"No test uses the baseline {shown(path)}" for path in unused[str(file)])
        baselines.note_unused(self._root, unused, {str(path) for paths in used.values() for path in paths})

    def _memories(self) -> Iterator[str]:
        for file, outcomes in self._files.items():
            if not any(outcome.passed and outcome.sightings for outcome in outcomes):
                continue
            path = memories.path_for(file)
            try:
                with locked(path):  # two layers may share a test file
                    kept = memories.read(path)
                    if (latest := self._refreshed(file, kept)) != kept:
                        memories.write(path, latest)
            except (UsageError, OSError) as error:
                yield f"The locator memory was not refreshed. {error}"

    def _refreshed(self, file: Path, kept: dict[Key, Memory]) -> dict[Key, Memory]:
        outcomes = self._files[file]
        seen = [one for outcome in outcomes if outcome.passed for one in outcome.sightings]
        all_passed = file in self._passed and all(self._passed[file].values())
        if not all_passed or any(outcome.heals for outcome in outcomes):
            return kept | memories.refreshed(kept, seen)
        wanted = {key for outcome in outcomes for key in outcome.keys}
        return {key: kept[key] for key in wanted & kept.keys()} | memories.refreshed(kept, seen)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._lines:
            terminalreporter.section("tiercel: heals and screenshots")
            terminalreporter.write_line(mask("\n".join(self._lines)))
