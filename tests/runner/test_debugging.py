"""breakpoint(), --pdb, --trace and ui.pause() under `tiercel run`, with and without a terminal."""

import re

import pytest

from tests.conftest import BIN
from tests.limits import needs_browser
from tests.runner.terminal import Terminal

LAYER = "[layer.e2e]\npytest = 'test_it.py'\ninputs = ['*.py']\n"
STOPS = "def test_it():\n    answer = 6 * 7\n    breakpoint()\n    print('step', answer)\n    assert answer\n"


def run(project, *arguments, **options):
    return Terminal(project, BIN / "tiercel", "run", *arguments, pty=True, **options)


@pytest.mark.parametrize(
    "layer", [LAYER, LAYER + "workers = 2", "[layer.e2e]\nrun = 'pytest test_it.py | cat'\ninputs = ['*.py']"]
)
def test_a_bare_breakpoint_reaches_the_terminal_and_earns_no_receipt(project, layer):
    project.config(layer)
    project.write("test_it.py", STOPS)
    with run(project) as terminal:
        assert 'Layer "e2e" has stopped in test_it.py::test_it' in terminal.answer("p answer + 1")
        assert "43" in terminal.answer("next")
        assert "step 42" in terminal.answer("continue")
        assert terminal.finish() == 0, terminal.text
    assert "no receipt" in terminal.text
    assert project.tiercel("verify").code != 0


def test_pdb_shows_the_failure_and_runs_without_workers(project):
    project.config(LAYER + "workers = 2")
    project.write("test_it.py", "def test_it():\n    total = 41\n    assert total == 42")
    with run(project, "e2e", "--", "--pdb") as terminal:
        assert "assert 41 == 42" in terminal.answer("p total * 2")
        assert "82" in terminal.answer("continue")
        assert terminal.finish() == 1
    assert "1 of 1 failed" in terminal.text


def test_trace_stops_at_the_start_and_at_a_breakpoint_set_there(project):
    project.config(LAYER)
    project.write("test_it.py", "def test_it():\n    one = 1\n    two = one + 1\n    assert two")
    with run(project, "e2e", "--", "--trace") as terminal:
        assert "-> one = 1" in terminal.answer("break 4")
        terminal.answer("continue")
        assert "-> assert two" in terminal.answer("continue")
        assert terminal.finish() == 0, terminal.text


@pytest.mark.parametrize("keys", ["quit\n", "\x04"])
def test_quitting_is_no_pass_even_if_the_test_expects_to_fail(project, keys):
    project.config(LAYER)
    test = "import pytest\ndef test_a(): pass\n@pytest.mark.xfail\ndef test_b():\n    breakpoint()\n    pass"
    project.write("test_it.py", test)
    with run(project) as terminal:
        terminal.expect("(Pdb) ")
        terminal.type(keys)
        assert terminal.finish() != 0, terminal.text


def test_two_layers_take_turns(project):
    project.config(LAYER + "[layer.other]\npytest = 'test_it.py'")
    project.write(
        "test_it.py",
        """
        import os, pathlib
        from tiercel import eventually

        def test_it():
            name, outside = os.environ["TIERCEL_LAYER"], pathlib.Path(os.environ["OUTSIDE"])
            (outside / name).touch()
            eventually(lambda: len(os.listdir(outside)) == 2, timeout=60)
            breakpoint()
            pass
        """,
    )
    with run(project, "-j2") as terminal:
        for _ in range(2):
            [name] = re.findall(r'Layer "(\w+)" has stopped', terminal.answer("p name.upper()"))
            shown = terminal.answer("continue")
            assert name.upper() in shown
            assert "has stopped" not in shown
        assert terminal.finish() == 0, terminal.text


def test_without_a_terminal_a_breakpoint_fails_and_says_where(project):
    project.config(LAYER)
    project.write("test_it.py", STOPS)
    message = project.tiercel("run", "--json").checks["test_it.py::test_it"]["message"]
    assert "breakpoint() needs a terminal" in message
    assert "test_it.py:3" in message


def test_in_ci_a_breakpoint_that_the_test_swallows_is_no_pass(project):
    project.config(LAYER)
    project.write("test_it.py", "def test_it():\n    try: breakpoint()\n    except BaseException: pass")
    with run(project, env={"CI": "true"}) as terminal:
        assert terminal.finish() != 0
    assert "a test called breakpoint(), and there is no terminal" in terminal.text


def test_without_a_terminal_pdb_reports_as_usual_and_trace_is_refused(project):
    project.config(LAYER)
    project.write("test_it.py", "def test_it(): assert 1 == 2")
    assert "1 of 1 failed" in project.tiercel("run", "e2e", "--", "--pdb").text
    assert "--trace needs a terminal" in project.tiercel("run", "e2e", "--", "--trace").text


@needs_browser
def test_a_pause_with_no_terminal_is_no_pass_even_if_it_is_caught(project):
    project.config(LAYER)
    project.write("test_it.py", "def test_it(ui):\n    try: ui.pause()\n    except Exception: pass")
    outcome = project.tiercel("run")
    assert outcome.code != 0
    assert "pause() needs a terminal" in outcome.text


@needs_browser
def test_a_pause_in_a_headless_browser_names_the_option(project):
    project.config(LAYER)
    project.write("test_it.py", "def test_it(ui):\n    ui.pause()")
    with run(project) as terminal:
        assert terminal.finish() != 0
    assert "tiercel run e2e -- --tiercel-headed" in terminal.text
