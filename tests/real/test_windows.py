"""The Windows supervisor under real PowerShell and real sshd, on Linux, with two Windows tools stubbed."""

import json
import signal
import subprocess
import sys

import pytest

from devtools import peers
from devtools.hosts import network
from tests.conftest import BIN
from tiercel import eventually

SCHTASKS = """
import os, pathlib, shlex, subprocess, sys
action, _, name, *rest = sys.argv[1:]
task = pathlib.Path("/tmp", name)
if action == "/Create":
    assert "/IT" in rest
    task.write_text(rest[rest.index("/TR") + 1].replace("-WindowStyle Hidden", ""))
elif action == "/Run":
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    subprocess.Popen(shlex.split(task.read_text()), env={**os.environ, "SESSIONNAME": "Console"}, **quiet)
else:
    task.unlink()
"""
TASKKILL = """
import psutil, sys
top = psutil.Process(int(sys.argv[2]))
for process in (*top.children(recursive=True), top):
    process.kill()
"""
AWKWARD = ["a b", 'say "hi"', "it’s $env:PATH `n $(exit 1)", "back\\", "", "2020-01-01", "汉"]


@pytest.fixture
def windows(project, tmp_path_factory):
    pwsh = peers.conda_env("powershell", "powershell") / "pwsh"

    def write(folder):
        icu = (
            "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 POWERSHELL_TELEMETRY_OPTOUT=1 DOTNET_EnableDiagnostics=0"
        )
        homes = "XDG_CACHE_HOME=/tmp/home XDG_CONFIG_HOME=/tmp/home XDG_DATA_HOME=/tmp/home"
        dotnet = f'DOTNET_ROOT={pwsh.parent.parent}/lib/dotnet PATH="$PATH:{pwsh.parent}"'
        start = f"#!/bin/sh\nexec env {icu} {homes} {dotnet}"
        (folder / "powershell").write_text(f'{start} {pwsh} "$@"\n')
        for name, text in (("schtasks", SCHTASKS), ("taskkill", TASKKILL)):
            (folder / name).write_text(f"#!{sys.executable}{text}")
        for path in folder.iterdir():
            path.chmod(0o755)

    with network(["win"], path=[peers.installed("windows-tools", (SCHTASKS, TASKKILL, 1), write)]) as net:
        yield net


def assert_clean(net):
    def clean():  # but for PowerShell's own caches
        assert [
            name for name in net.hosts["win"].leftovers() if not name.startswith(("home/", "CoreFxPipe"))
        ] == []

    eventually(clean, timeout=20)


def test_arguments_variables_files_and_results_cross_powershell_whole(project, windows):
    project.write(
        "show.py",
        """
        import json, os, sys
        json.dump([sys.argv[1:], os.environ["ODD"]], open(os.environ["TIERCEL_EVIDENCE"] + "/seen", "w"))
        print("1..1\\nok 1 - far")
        print("not ok", file=sys.stderr)
        """,
    )
    odd = "a=b'’\"$x\n汉"
    project.config(f"""{windows.tables('os = "windows"')}
[layer.a]
host = "win"
upload = ["show.py"]
run = {json.dumps(["{python}", "show.py", *AWKWARD])}
env.ODD = {json.dumps(odd)}
results = "tap"
""")
    outcome = project.run(*windows.driver, BIN / "tiercel", "run", "--json")
    assert (outcome.code, list(outcome.checks)) == (0, ["far"]), outcome
    assert json.loads((project.root / ".tiercel/runs/0001/a/seen").read_text()) == [AWKWARD, odd]
    assert_clean(windows)


@pytest.mark.parametrize("ending", ["normal", "killed"])
def test_an_interactive_service_starts_through_a_task_that_is_then_removed(project, windows, ending):
    project.write("serve.sh", 'echo "on $SESSIONNAME"; exec "$1" -m http.server "$2" --bind 127.0.0.1')
    project.config(f"""{windows.tables('os = "windows"')}
[service.app]
host = "win"
interactive = true
upload = ["serve.sh"]
run = ["sh", "serve.sh", "{{python}}", "{{port}}"]
ready = {{ log = "on Console", http = "/serve.sh" }}
[layer.a]
services = ["app"]
run = 'touch "$OUTSIDE/started"; until test -e "$OUTSIDE/go"; do sleep 0.05; done'
""")
    with project.start(*windows.driver, BIN / "tiercel", "run", stdout=subprocess.PIPE, text=True) as runner:
        eventually(lambda: (project.outside / "started").exists() or runner.poll() is not None, timeout=90)
        assert runner.poll() is None, runner.stdout.read()
        assert [path.name for path in windows.hosts["win"].tmp.glob("tiercel-*") if path.is_file()] == []
        if ending == "killed":
            runner.send_signal(signal.SIGKILL)
        (project.outside / "go").touch()
        assert runner.wait(60) == (0 if ending == "normal" else -9)
    assert_clean(windows)
