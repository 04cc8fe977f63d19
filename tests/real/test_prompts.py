"""Long stays at a real pty: at the debugger, and in a pause of the full Chromium on a display."""

import shutil
import sys

import pytest

from devtools.peers import debian_packages
from tests.conftest import BIN
from tests.runner.terminal import Terminal
from tests.runner.test_debugging import LAYER, STOPS, run
from tiercel import eventually

TEST = """
import os, pathlib, threading

def test_it({page}):
    def answer(route):
        with pathlib.Path(os.environ["OUTSIDE"], "served").open("a") as file:
            file.write("x")
        route.fulfill(body="<script>setInterval(() => fetch(1), 100)</script>", content_type="text/html")

    {page}.route("**/*", answer)
    {page}.goto("http://localhost/"); {page}.pause()
    assert "Headless" not in {page}.evaluate("navigator.userAgent")

def test_the_next_one_has_its_timeout():
    threading.Event().wait()
"""


@pytest.fixture(scope="module", autouse=True)
def installed():
    debian_packages("chromium", "xvfb", "xauth")


@pytest.mark.parametrize(
    ("page", "command"),
    [
        ("ui", [BIN / "tiercel", "run"]),
        ("page", [BIN / "tiercel", "run", "e2e", "--", "--tiercel-playwright"]),
        ("ui", [sys.executable, "-m", "pytest"]),
    ],
)
def test_a_pause_opens_a_window_and_serves_routes_until_enter(project, page, command):
    project.config("[layer.e2e]\npytest = '.'\n[pytest]\ntimeout = '10s'")
    project.write("test_it.py", TEST.format(page=page))
    served = project.outside / "served"
    with Terminal(project, shutil.which("xvfb-run"), "-a", *command) as terminal:
        terminal.expect("Paused. Press Enter")
        so_far = served.stat().st_size
        eventually(lambda: served.stat().st_size > so_far + 110, timeout=90)  # longer than its timeout
        terminal.type("\n")
        assert terminal.finish() == 1, terminal.text
    assert "1 of 2 failed" in terminal.text or "1 passed" in terminal.text, terminal.text
    assert "still running after 10 s" in terminal.text


def test_no_timeout_fires_at_the_prompt_and_the_layers_goes_on_afterwards(project):
    project.config(LAYER + "timeout = '4s'\n[pytest]\ntimeout = '1s'")
    project.write("test_it.py", "import threading\ndef test_it():\n breakpoint()\n threading.Event().wait()")
    with run(project) as terminal:
        terminal.answer("threading.Event().wait(4) or 'still' + ' here'")
        shown = terminal.answer("continue")
        assert "still here" in shown
        assert "running" not in shown
        assert terminal.finish() == 1
    assert "timed out after 4 s" in terminal.text


def test_ctrl_c_at_the_prompt_ends_the_run_and_restores_the_terminal(project):
    project.config(LAYER)
    project.write("test_it.py", STOPS)
    with run(project) as terminal:
        terminal.expect("(Pdb) ")
        terminal.type("\x03")
        assert terminal.finish() == 130, terminal.text
        assert terminal.echoes
    assert project.processes() == []
