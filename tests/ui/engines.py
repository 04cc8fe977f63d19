"""Runs the tests of this folder on the engine that `--tiercel-browser` names, and records how each ended."""

import json
import os
import re
from pathlib import Path

import pytest

from devtools.engines import counts
from tests.conftest import Project
from tiercel.config.engines import parse_engines
from tiercel.core.errors import Unproven
from tiercel.ui.driver import Driver

HERE = Path(__file__).parent
MISSING = re.compile(r"This target does not support (.+?)\.(?:\s|$)")
OPENS_A_BROWSER = re.compile(r"def test\w*\([^)]*\b(ui|page)\b|\blaunch\(")
SEVERITY = ("passed", "skipped", "chromium", "unproven", "failed")


def chosen(config):
    first, *others = parse_engines(config.option.tiercel_browser or ["chromium"])
    if others:
        raise pytest.UsageError("The tests of ui run on one engine at a time.")
    return first


class OnEngine:
    def __init__(self, config):
        self.config, self.engine, self.results = config, chosen(config), {}
        self.uses_browser, self.last_output = False, ""
        config.addinivalue_line("markers", "chromium_only(reason): it tests Chromium's own machinery")
        if self.engine != "chromium":
            os.environ["TIERCEL_BROWSER"] = self.engine

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item):
        if not item.path.is_relative_to(HERE):
            return (yield)
        self.uses_browser, self.last_output = False, ""
        open_context, run = Driver.open, Project.run

        def watched_open(driver, *arguments, **options):
            self.uses_browser = True
            return open_context(driver, *arguments, **options)

        def watched_run(project, *arguments, **options):
            sources = [*map(str, arguments), *(one.read_text() for one in project.root.glob("*.py"))]
            self.uses_browser |= any(map(OPENS_A_BROWSER.search, sources))
            self.last_output = (outcome := run(project, *arguments, **options)).text
            return outcome

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Driver, "open", watched_open)
            patch.setattr(Project, "run", watched_run)
            return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item):
        if mark := item.get_closest_marker("chromium_only"):
            (reason,) = mark.args
            if self.engine != "chromium":
                pytest.skip(f"Chromium's own: {reason}")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item, call):
        report = yield
        if not item.path.is_relative_to(HERE):
            return report
        result, reason = report.outcome, ""
        if report.failed and call.excinfo and (reason := self._missing_feature(call.excinfo.value)):
            result, report.outcome = "unproven", "skipped"
            report.longrepr = (str(item.path), item.location[1] + 1, f"unproven: {reason}")
        elif (mark := item.get_closest_marker("chromium_only")) and self.engine != "chromium":
            result, reason = "chromium", mark.args[0]
        elif report.skipped:
            reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "expected to fail"
        # A test that never got as far as a browser counts against the engine, unless it passed.
        uses_browser = self.uses_browser or result != "passed"
        report.on_engine = {"result": result, "reason": reason, "uses_browser": uses_browser}
        return report

    def _missing_feature(self, error):
        said = str(error) if isinstance(error, Unproven) else self.last_output
        return found[1] if self.engine != "chromium" and (found := MISSING.search(said)) else ""

    def pytest_runtest_logreport(self, report):
        if new := getattr(report, "on_engine", None):
            old = self.results.get(report.nodeid, new)
            worst = max(old, new, key=lambda one: SEVERITY.index(one["result"]))
            self.results[report.nodeid] = worst | {"uses_browser": old["uses_browser"] or new["uses_browser"]}

    def pytest_terminal_summary(self, terminalreporter):
        if self.engine != "chromium":
            found = ", ".join(f"{number} {result}" for result, number in counts(self.results).most_common())
            terminalreporter.write_line(f"Tests that use a browser, on {self.engine}: {found}")
        if path := self.config.getoption("engine_results", None):
            Path(path).write_text(json.dumps(self.results, indent=1, sort_keys=True))
