"""The code that macOS runs. These tests force it, so every run on Linux covers it too."""

import json
import os
import sys
from pathlib import Path

import pytest

from tests.limits import windows_lacks
from tiercel import eventually

pytestmark = windows_lacks("the POSIX supervisor")

START = """
import json, os, sys
from pathlib import Path
from tiercel.cli.execution import Call, execute

def run(code, **options):
    return execute(Call([sys.executable, "-S", "-c", code], ["it"], Path(), {}, 30, **options))[0]
"""


@pytest.fixture
def portably(project):
    def run(script, **env):
        outcome = project.run(sys.executable, "-c", START + script, env={"TIERCEL_PORTABLE": "1", **env})
        eventually(lambda: not project.processes(), timeout=10)
        return outcome

    return run


def test_a_pty_becomes_the_controlling_terminal(portably):
    asks = "tty = open('/dev/tty', 'r+b', 0); tty.write(b'Name?'); print(b'<' + tty.readline().strip())"
    outcome = portably(f"print(run({asks!r}, answers=[('Name?', 'Ada')]).stdout)")
    assert "<Ada" in outcome.stdout, outcome


def test_orphans_are_found_by_their_session_their_mark_or_their_parent(portably):
    leaves = """if 1:
        from subprocess import DEVNULL, PIPE, Popen
        quiet = {"stdout": DEVNULL, "stderr": DEVNULL}
        Popen(["sleep", "601"], env={}, process_group=0, **quiet)
        inner = "from subprocess import *; it = Popen(['sleep', '602'], env={}, start_new_session=True)"
        argv = [__import__("sys").executable, "-S", "-c", inner + "; print(flush=True); it.wait()"]
        Popen(argv, start_new_session=True, stdout=PIPE, stderr=DEVNULL).stdout.readline()
    """
    outcome = portably(f"print(json.dumps([leak.command for leak in run({leaves!r}).leaks]))")
    marked, *others = sorted(json.loads(outcome.stdout), key=len, reverse=True)
    assert ("it.wait()" in marked, sorted(others)) == (True, ["sleep 601", "sleep 602"])


def test_a_long_temporary_folder_leaves_room_for_a_socket_and_a_kill_leaves_no_link(project, portably):
    (long := project.temp / ("long" * 20)).mkdir()
    script = """
import socket
from tiercel.cli.workspace import Workspace
space = Workspace()
socket.socket(socket.AF_UNIX).bind(space.environment()["TMPDIR"] + "/" + "s" * 46)
print(json.dumps([space.environment()["TMPDIR"], str(space.tmp), os.listdir(space.tmp)]), flush=True)
os.kill(os.getpid(), 9)
"""
    given, real, names = portably(script, TMPDIR=str(long)).json
    assert (Path(real).is_relative_to(long), names) == (True, ["s" * 46])
    eventually(lambda: not os.path.lexists(Path(given).parents[1]) and not os.listdir(long), timeout=10)
