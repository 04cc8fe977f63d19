"""A few of the tests of `ui` on Firefox and WebKit, and one project on all three. tests/real has the rest."""

import json
import sys

import pytest

from devtools import engines
from tests.limits import needs_browser

pytestmark = [needs_browser, pytest.mark.skipif(sys.platform != "linux", reason="only Linux has WebKitGTK")]

SOME = {
    "input": ("mouse_events_are_real", "type_adds_to_the_text_and_fill_replaces_it", "select_and_check"),
    "expect": ("each_assertion_and_its_negation_pass_and_fail",),
    "pages": ("navigation", "stubs"),
    "isolation": ("the_next_test_sees_nothing[storage of every kind]",),
}
LOOKS = """
from tiercel import expect

MARKS = {"chromium": "Chrome/", "firefox": "Firefox/", "webkit": "Version/"}

def test_looks(ui):
    assert MARKS[ui.engine] in ui.js("navigator.userAgent")
    ui.set_content("<h1>Orders</h1>")
    expect(ui.find("h1")).to_match_screenshot("title")
"""


def run_in(project, *argv, **variables):
    variables |= {name: project.env[name] for name in ("OUTSIDE", "PYTEST_ADDOPTS")}
    return project.run(*engines.on_loopback(argv, project.temp, **variables), timeout=600)


@pytest.mark.parametrize("engine", ["firefox", "webkit"])
def test_some_tests_of_ui(engine, tmp_path):
    tests = [f"tests/ui/test_{file}.py::test_{name}" for file, names in SOME.items() for name in names]
    ran = engines.run_pytest(*tests, f"--tiercel-browser={engine}", f"--engine-results={tmp_path}/out")
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert engines.counts(json.loads((tmp_path / "out").read_text())) == {"passed": len(tests)}, ran.stdout


def test_each_engine_is_itself_and_has_its_own_baselines(project):
    project.config('[ui]\nbrowser = ["chromium", "firefox", "webkit"]\ntimeout = "30s"')
    project.write("test_it.py", LOOKS)
    folder = "__screenshots__/test_it/test_looks"
    old = project.write(f"{folder}/old.linux+webkit.png", b"")
    outcome = run_in(project, sys.executable, "-m", "pytest", "--tiercel-update-screenshots")
    assert "3 passed" in outcome.text, outcome
    names = {"title.linux.png", "title.linux+firefox.png", "title.linux+webkit.png", old.name}
    assert {path.name for path in old.parent.iterdir()} == names
    assert f"No test uses the baseline {folder}/{old.name}" in outcome.text
    outcome = project.pytest("--tiercel-browser=chromium")
    assert ("1 passed" in outcome.text, "No test uses" in outcome.text) == (True, False), outcome
    assert project.processes() == []
