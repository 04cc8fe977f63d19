"""The whole browser, where tests/ui has the headless shell."""

import sys

import pytest

from devtools.peers import ROOT, debian_packages


@pytest.fixture(scope="module", autouse=True)
def installed():
    debian_packages("chromium", "xvfb", "xauth")


def test_tests_are_isolated_in_it_too(project):
    arguments = ("-p", "no:cacheprovider", ROOT / "tests/ui/test_isolation.py")
    outcome = project.pytest(*arguments, env={"TIERCEL_BROWSER": "chromium"}, timeout=900)
    assert outcome.code == 0, outcome


def test_headed(project):
    project.write("test_it.py", HEADED)
    outcome = project.run("xvfb-run", "-a", sys.executable, "-m", "pytest", "--tiercel-headed")
    assert "2 passed" in outcome.text, outcome
    assert "needs a display" in project.pytest("--tiercel-headed", env={"DISPLAY": ""}).text


HEADED = """
import pytest

@pytest.mark.parametrize("number", range(2))
def test_it(ui, number):
    ui.set_content("<input><button onclick='document.title = confirm(document.all[3].value)'>Go</button>")
    ui.find("input").fill("Sure?")
    with ui.modal() as modal:
        ui.role("button").click()
    assert (modal.message, ui.title()) == ("Sure?", "true")
    assert "Headless" not in ui.js("navigator.userAgent")
"""
