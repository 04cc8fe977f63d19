"""Locator memory, a screenshot baseline and a saved sign-in, as version 1 wrote them."""

import shutil
from pathlib import Path

from tests.limits import needs_browser

SAMPLES = Path(__file__).with_name("v1") / "ui"
TESTS = """
    from tiercel import expect

    def test_memory(ui):
        ui.set_content("<button id=send name=go>Publish</button><button>Cancel</button>")
        ui.find("#ok", "the main action").click(force=True, timeout=0.2)

    def test_baseline(ui):
        ui.set_content("<div style='width: 8px; height: 8px; background: teal'></div>")
        expect(ui.find("div")).to_match_screenshot("square")

    def test_sign_in(ui):
        ui.set_storage_state("state.json")
        ui.stub("**/*", body="", content_type="text/html")
        ui.goto("http://localhost:8000/")
        assert ui.js("[document.cookie, localStorage.name]") == ["session=abc", "名字"]
"""


@needs_browser
def test_they_still_open(project):
    shutil.copytree(SAMPLES, project.root, dirs_exist_ok=True)
    project.config("[screenshots]\nplatform = 'any'\n[ui]\ntimeout = '20s'")
    project.write("test_app.py", TESTS)
    run = project.pytest()
    assert "3 passed" in run.stdout, run
    assert "#ok healed to #send, by memory" in run.stdout
