"""In the one process that has all of a run's reports: writes memory and baselines, and tells of heals."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import pytest

from tiercel.core.errors import UsageError
from tiercel.core.files import shown, write_atomically
from tiercel.core.secrets import mask, mask_data
from tiercel.core.verdicts import count
from tiercel.plugin.looks import Outcome
from tiercel.plugin.project import project
from tiercel.plugin.ui import OUTCOME
from tiercel.ui import baselines
from tiercel.ui.healing import heals, memories
from tiercel.ui.healing.heals import Heal

_SELECTIONS = ("keyword", "markexpr", "deselect", "lf", "stepwise", "tiercel_shard", "setuponly")


def _runs_whole_files(session: pytest.Session) -> bool:
    config = session.config
    return not (
        session.shouldstop
        or session.shouldfail
        or session.exitstatus not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        or any(config.getoption(name, None) for name in _SELECTIONS)
        or any("::" in argument for argument in config.args)
    )


class Summary:
    def __init__(self, session: pytest.Session, reports: Sequence[pytest.TestReport]) -> None:
        self._base = session.config.rootpath
        self._root = project(session.config).config.root
        self._tests: dict[str, list[Outcome]] = {}
        self._files: dict[Path, list[Outcome]] = defaultdict(list)
        self._passed: dict[Path, dict[str, bool]] = defaultdict(dict)
        """Every test of the files that ran whole, with `ui` or without."""
        for report in sorted(reports, key=lambda report: report.nodeid):
            for outcome in msgspec.convert(getattr(report, OUTCOME, ()), list[Outcome]):
                self._tests.setdefault(report.nodeid, []).append(outcome)
                self._files[self._base / outcome.file].append(outcome)
        for report in reports if _runs_whole_files(session) else ():
            own = self._tests.get(report.nodeid)
            tests = self._passed[self._base / (own[0].file if own else report.nodeid.partition("::")[0])]
            passed = report.passed and all(outcome.passed for outcome in own or ())
            tests[report.location[2]] = tests.get(report.location[2], True) and passed
        self._lines = [*self._heals(), *self._baselines(), *self._memories()]

    def _heals(self) -> Iterator[str]:
        proven = {
            test: [heal for outcome in outcomes if outcome.passed for heal in outcome.heals]
            for test, outcomes in self._tests.items()
        }
        heals.update(
            self._root, msgspec.convert(mask_data(msgspec.to_builtins(proven)), dict[str, list[Heal]])
        )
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
        unused = {}
        for file, passed in self._passed.items():
            used = {self._base / name for outcome in self._files.get(file, ()) for name in outcome.baselines}
            unused[str(file)] = [str(path) for path in baselines.unused(file, passed, used)]
            yield from (f"No test uses the baseline {shown(path)}" for path in unused[str(file)])
        baselines.note_unused(self._root, unused)

    def _memories(self) -> Iterator[str]:
        for file, outcomes in self._files.items():
            seen = [one for outcome in outcomes if outcome.passed for one in outcome.sightings]
            if not seen:
                continue
            path = memories.path_for(file)
            try:
                kept = memories.read(path)
                is_whole = file in self._passed and all(self._passed[file].values())
                wanted = {key for outcome in outcomes for key in outcome.keys}
                healed = any(outcome.heals for outcome in outcomes)
                stay = {key: one for key, one in kept.items() if key in wanted or healed or not is_whole}
                if (latest := stay | memories.refreshed(kept, seen)) != kept:
                    memories.write(path, latest)
            except (UsageError, OSError) as error:
                yield f"The locator memory was not refreshed. {error}"

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._lines:
            terminalreporter.section("tiercel: heals and screenshots")
            terminalreporter.write_line(mask("\n".join(self._lines)))
