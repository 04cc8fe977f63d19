"""Makes what pytest-playwright leaves in a test's `output_path` that test's evidence."""

import os
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from tiercel.plugin.project import record
from tiercel.project import journal

if TYPE_CHECKING:
    from tiercel.project.attachments import Copier


def _files_in(folder: Path) -> set[tuple[Path, int]]:
    return {
        (one, one.stat().st_mtime_ns) for one in folder.rglob("*") if one.is_file() and not one.is_symlink()
    }


class PlaywrightArtifacts:
    """It copies them, because the next run empties that folder."""

    def __init__(self) -> None:
        self._copier: Copier | None = None
        self._watched: dict[str, tuple[Path, set[tuple[Path, int]]]] = {}
        """Each test's folder and what it held at first: similar ids share one."""

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, request: pytest.FixtureRequest) -> Generator[None, Any, Any]:
        value = yield
        if request.fixturename == "output_path" and isinstance(value, str):
            output = request.config.getoption("--output", None)  # a project may have a fixture of that name
            if isinstance(output, str) and os.path.dirname(value) == str(Path(output).absolute()):
                self._watched[request.node.nodeid] = Path(value), _files_in(Path(value))
        return value

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, Any]:
        report = yield  # in which pytest-playwright moves the files there
        if report.when == "teardown" and item.nodeid in self._watched:
            from tiercel.project.attachments import Copier, LeftOut

            self._copier = self._copier or Copier()
            folder, before = self._watched.pop(item.nodeid)
            attempt, option = record(item), item.config.option
            is_junit_layer = (
                journal.LAYER in os.environ
                and getattr(option, "xmlpath", None)
                and not option.tiercel_results
            )
            for path, _ in sorted(_files_in(folder) - before):
                try:
                    if is_junit_layer:  # the runner copies what the XML names
                        report.user_properties.append(("attachment", str(path)))
                    else:
                        self._copier.copy(path, attempt.evidence)
                except LeftOut as reason:
                    attempt.messages.append(f"{path} is left out of the evidence: {reason}.")
        return report
