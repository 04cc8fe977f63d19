"""What only Windows does: jobs, batch files, and scratch folders that the next run removes."""

import json
import os
import random
import signal
import stat
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from tests.conftest import BIN
from tests.limits import WINDOWS, wine_lacks
from tiercel import eventually
from tiercel.core.files import relative, safe_name
from tiercel.process import scratch
from tiercel.process.supervised import CannotStart, Exit, Process, capture, find_program, is_dead

pytestmark = pytest.mark.skipif(not WINDOWS, reason="needs Windows")

PARENT = """
import subprocess, sys
child = subprocess.Popen([sys._base_executable, "-c", "import time; time.sleep(600)"])
print(child.pid, flush=True)
"""
LAUNCHERS = 1 if sys.prefix == sys.base_prefix else 2
OWNER = "from tiercel.process import scratch; print(scratch.new_folder(), flush=True); input()"


def python(code, folder):
    return Process([sys.executable, "-c", code], cwd=folder, env={})


def test_an_orphan_is_named_and_ended(tmp_path):
    with python(PARENT, tmp_path) as process, process.stdout:
        child = int(process.stdout.readline())
        (leak,) = process.wait().leaks
    assert (leak.pid, "sleep(600)" in leak.command, is_dead(child)) == (child, True, True)


@pytest.mark.parametrize("grace", [0, 2])
def test_what_is_stopped_is_no_leak(tmp_path, grace):
    with python(PARENT + "child.wait()", tmp_path) as process, process.stdout:
        child = int(process.stdout.readline())
        ended = process.stop(grace)
    assert (str(ended).startswith("killed by SIG"), ended.leaks, is_dead(child)) == (True, (), True)


@wine_lacks("Ctrl-Break")
@pytest.mark.parametrize(
    ("handler", "code"), [("lambda *_: sys.exit(7)", 7), ("signal.SIG_IGN", -signal.SIGTERM)]
)
def test_a_command_gets_ctrl_break_before_it_is_ended(tmp_path, handler, code):
    lines = f"signal.signal(signal.SIGBREAK, {handler})\nprint(flush=True)\nwhile True: time.sleep(0.01)"
    with python(f"import signal, sys, time\n{lines}", tmp_path) as process, process.stdout:
        process.stdout.readline()
        assert process.stop().code == code


def test_exit_codes_read_as_on_windows():
    assert [str(Exit(code)) for code in (0, 1, 0xC0000005)] == ["exit 0", "exit 1", "exit 0xC0000005"]


def test_a_batch_file_gets_its_arguments_as_text(tmp_path):
    (folder := tmp_path / "a b").mkdir()
    (folder / "show.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    (folder / "show.cmd").write_text(f'@"{sys.executable}" show.py %*\n')
    words = ["a&echo", "b c", "", "d|e", "汉"]
    ended, output = capture(["./show", *words], cwd=folder, env=os.environ)
    assert (ended.code, json.loads(output)) == (0, words)
    with pytest.raises(CannotStart, match="line break"):
        Process(["./show", "a\nb"], cwd=folder, env=os.environ)


def test_a_program_is_not_taken_from_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "git.cmd").touch()
    monkeypatch.chdir(tmp_path)
    assert find_program("git", tmp_path, {"PATH": str(tmp_path / "bin")}) is None
    assert find_program("git", tmp_path, {"PATH": str(tmp_path)}) == str(tmp_path / "git.cmd")


def test_the_last_spelling_of_a_variable_wins(tmp_path):
    argv = [sys.executable, "-c", "import os, socket; socket.socket(); print(os.environ['NAME'])"]
    assert capture(argv, cwd=tmp_path, env={"NAME": "old", "Name": "new"})[1] == "new"


def test_read_only_files_are_removed():
    with scratch.folder() as folder:
        (folder / "objects").mkdir()
        (folder / "objects/a").touch()
        for path in (folder / "objects/a", folder / "objects"):
            path.chmod(stat.S_IREAD)
    assert not folder.exists()


def test_the_next_run_removes_only_the_scratch_folders_of_the_dead(project):
    (users := project.temp / "tiercel-0123abcd").mkdir()

    def start():
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = project.start(sys._base_executable, "-c", OWNER, env=paths, **streams)
        return process, process.stdout.readline().decode().strip()

    paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
    (living, kept), (dead, left) = start(), start()
    dead.kill()
    dead.communicate()
    assert [OWNER in line for line in project.processes()] == [True]
    project.config("[layer.a]\nrun = 'exit 0'")
    assert project.tiercel("run").code == 0
    assert (os.path.isdir(kept), os.path.isdir(left)) == (True, False)
    living.communicate(b"\n")
    eventually(lambda: list(project.temp.iterdir()) == [users])


def test_twenty_kills_leave_no_process_and_the_next_run_leaves_no_folder(project):
    project.write("work.py", PARENT + "import tempfile; tempfile.mkdtemp(dir=sys.argv[1]); child.kill()")
    project.config("""
        [service.web]
        run = "{python} -m http.server {port} --bind 127.0.0.1"
        [layer.a]
        run = "{python} work.py {web.tmp}"
        [layer.b]
        run = ["{python}", "work.py", "{web.tmp}"]
    """)

    def start():
        """Return once Tiercel itself runs: the launchers before it are not ours."""
        before = set(project.temp.glob("*.tiercel-lock"))
        launcher = project.start(BIN / "tiercel", "run", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        eventually(lambda: set(project.temp.glob("*.tiercel-lock")) - before, timeout=60)
        return launcher, time.monotonic()

    launcher, began = start()
    assert launcher.wait() == 0
    whole, chance, left_folders = time.monotonic() - began, random.Random(1), 0
    for number in range(20):
        launcher, _ = start()
        with suppress(subprocess.TimeoutExpired):
            launcher.wait(chance.uniform(0, whole * 0.9))
        with suppress(psutil.NoSuchProcess, ValueError):  # it had ended
            victim = psutil.Process(launcher.pid)
            for _ in range(LAUNCHERS if number % 2 else 0):  # in turn, tiercel.exe and Python itself
                victim = min(victim.children(), key=psutil.Process.create_time)
            victim.kill()
        launcher.wait()
        eventually(lambda: project.processes() == [], timeout=20)
        left_folders += any(path.is_dir() for path in project.temp.iterdir())
    assert left_folders >= 5, "too few kills came during a run"
    assert project.tiercel("run").code == 0
    assert list(project.temp.iterdir()) == []


def test_another_drive_and_a_device_name_are_no_obstacle():
    assert (relative(r"D:\a\b", r"C:\a"), relative(r"C:\a\b\c", r"C:\a")) == ("D:/a/b", "b/c")
    assert safe_name("nul.log").startswith("_nul")
