"""A pytest plugin for the suite's own environment. It writes a JSON line for each report, as it comes.

Tests that the file already has are left out, so that a run which was cut short can go on.
"""

import json
import re
from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--record", help="the file to write")
    parser.addoption("--without-fixture", help="deselect the tests that use this fixture")


def pytest_configure(config):
    config.pluginmanager.register(Recorder(config.getoption("record")))


def pytest_collection_modifyitems(config, items):
    fixture = config.getoption("without_fixture")
    config.hook.pytest_deselected(items=[item for item in items if fixture in item.fixturenames])
    items[:] = [item for item in items if fixture not in item.fixturenames]


class Recorder:
    def __init__(self, path):
        self.path = Path(path)

    def pytest_collection_modifyitems(self, items):
        started = {json.loads(line)["test"] for line in self.path.read_text().splitlines()}
        items[:] = [item for item in items if item.nodeid not in started]

    def pytest_runtest_logstart(self, nodeid, location):
        self.write(pytest.TestReport(nodeid, location, {}, "passed", None, "start"))

    def pytest_unconfigure(self):
        self.path.with_suffix(".finished").touch()

    def write(self, report):
        crash = getattr(report.longrepr, "reprcrash", None)
        marked = "\n".join(re.findall(r"^E +(.*)", report.longreprtext, re.MULTILINE))
        line = {
            "test": report.nodeid,
            "when": report.when,
            "outcome": report.outcome,
            "error": crash.message if crash else marked or report.longreprtext,
            "seconds": getattr(report, "duration", 0),
            "missing_calls": getattr(report, "tiercel_missing_calls", []),
        }
        with open(self.path, "a") as file:
            print(json.dumps(line), file=file)

    def pytest_collectreport(self, report):
        if not report.passed:
            self.write(report)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report):
        self.write(report)
