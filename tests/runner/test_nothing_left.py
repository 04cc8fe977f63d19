import os
import signal
import subprocess

import pytest

from tests.conftest import BIN
from tests.limits import needs_subreaper, windows_lacks
from tests.runner.terminal import needs_pty
from tests.sh_lines import needs_signals
from tiercel import eventually
from tiercel.process.supervised import is_dead

STUBBORN = """
    [service.web]
    run = "python -m http.server {port} --bind 127.0.0.1"
    [layer.first]
    run = '''
        setsid sh -c 'trap "" TERM INT HUP; exec sleep 600' &
        echo data > {tmp}/file; touch "$OUTSIDE/started"; sleep 600'''
    services = ["web"]
    [layer.second]
    run = 'touch "$OUTSIDE/second"'
    needs = ["first"]
    [layer.queued]
    run = 'touch "$OUTSIDE/queued"'
"""


def assert_all_gone(project):
    def gone():
        assert project.processes() == []
        assert list(project.temp.iterdir()) == []

    eventually(gone, timeout=10)
    assert [path.name for path in project.outside.iterdir()] == ["started"]


def start(project, **options):
    project.config(STUBBORN)
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "start_new_session": True} | options
    runner = project.start(BIN / "tiercel", "run", "--jobs", "1", **options)
    eventually((project.outside / "started").exists, timeout=30)
    return runner


@needs_signals
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_ends_everything_and_starts_no_further_layer(project, name):
    with start(project) as runner:
        os.killpg(runner.pid, signal.Signals[name])
        assert b"Interrupted." in runner.stdout.read()
        assert runner.wait() == 130
    assert project.processes() == []
    assert_all_gone(project)
    assert project.tiercel("verify").code == 3


@needs_signals
@pytest.mark.parametrize("kill", ["kill", "killpg"])
def test_sigkill_leaves_no_process_and_no_folder(project, kill):
    with start(project) as runner:
        getattr(os, kill)(runner.pid, signal.SIGKILL)
    assert_all_gone(project)


@needs_pty
def test_a_closed_terminal_ends_everything(project):
    master, slave = os.openpty()
    project.config(STUBBORN)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), slave)
    runner = project.start(
        "setsid", "--ctty", BIN / "tiercel", "run", "-j1", env={"TERM": "xterm"}, **streams
    )
    os.close(slave)
    eventually((project.outside / "started").exists, timeout=30)
    seen = b""
    while b"running" not in seen:
        seen += os.read(master, 4096)
    os.close(master)
    assert runner.wait(30) == 130
    assert_all_gone(project)


@pytest.mark.parametrize("starter", ["", "setsid", pytest.param("env -i setsid", marks=needs_subreaper)])
@windows_lacks("setsid")
def test_a_process_left_behind_is_ended_and_reported(project, starter):
    project.config(f"[layer.unit]\nrun = '({starter} sleep 601 &); echo done'")
    outcome = project.tiercel("run", "--json")
    (leak,) = outcome.layers["unit"]["leaks"]
    assert (outcome.code, leak["command"]) == (0, "sleep 601")
    assert "left a process behind, which was ended: sleep 601" in outcome.stderr
    assert is_dead(leak["pid"])


def test_a_timeout_fails_the_layer_keeps_its_output_and_ends_its_children(project):
    project.config("[layer.unit]\nrun = 'echo so far; sleep 600 & sleep 600'\ntimeout = '1s'")
    outcome = project.tiercel("run", "--json")
    layer = outcome.layers["unit"]
    assert (outcome.code, layer["reason"], layer["output"]) == (1, "timed out after 1 s", "so far")
    assert project.processes() == []


@needs_signals
def test_plain_pytest_killed_with_sigkill_leaves_no_service(project):
    project.config("[service.web]\nrun = 'python -m http.server {port} --bind 127.0.0.1'")
    project.write(
        "test_a.py",
        """
        import os, pathlib
        def test_a(services):
            services["web"]
            pathlib.Path(os.environ["OUTSIDE"], "started").touch()
            os.kill(os.getpid(), 9)
        """,
    )
    assert project.pytest().code == -9
    assert_all_gone(project)
