"""How the tests of `ui` are counted on an engine, and the tables that are made from that."""

import json

from devtools import engines
from devtools.peers import ROOT

TESTS = """
import pytest
from tiercel.core.errors import Unproven
from tiercel.ui.backend import unsupported

def test_needs_no_browser(): pass
def test_lacks(): raise unsupported("touch")
def test_no_browser_was_found(): raise Unproven("No Firefox was found.")
def test_only_quotes_it(): assert 0, str(unsupported("touch"))

@pytest.mark.chromium_only("CDP")
def test_own(): assert 0
"""
CONFTEST = """
from pathlib import Path
from tests.ui import engines
from tests.ui.conftest import pytest_addoption, pytest_configure

engines.HERE = Path(__file__).parent
"""


def test_only_a_missing_feature_is_unproven_and_never_on_chromium(project):
    project.write("test_it.py", TESTS)
    project.write("conftest.py", CONFTEST)

    def results(engine):
        project.pytest(f"--tiercel-browser={engine}", "--engine-results=out", env={"PYTHONPATH": str(ROOT)})
        return json.loads((project.root / "out").read_text())

    assert engines.counts(results("chromium")) == {"failed": 4}
    assert engines.counts(found := results("firefox")) == {"failed": 2, "unproven": 1, "chromium": 1}
    assert (found["test_it.py::test_lacks"]["reason"], engines.rate(found)) == ("touch", 0)


def test_a_feature_is_there_only_if_a_test_of_it_passed():
    def ended(*reasons):
        kinds = ({"result": "unproven" if one else "passed", "reason": one} for one in reasons)
        return dict(zip("ab", kinds, strict=True))

    runs = {"chromium": ended("", ""), "firefox": ended("touch", ""), "webkit": ended("frames", "PDF")}
    assert engines.features(runs).splitlines()[2:] == [
        "| Frames | yes | not tested | no |",
        "| PDF | yes | yes | no |",
        "| Touch | yes | no | not tested |",
    ]
