"""The runner against tox and turbo, its growth, its memory, and what the plugin costs other projects.

Tiercel is installed from a wheel. Each tool gets a git repository with the same files of 4 KiB in four
folders, and four tasks that run `true`, each with one folder as its inputs. turbo is its native binary,
with telemetry off; tox runs its four environments in parallel, with nothing to install. Times are medians
of whole commands, in turns.
"""

import json
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

from devtools import peers, wheel
from devtools.timing import row, show, side_by_side, speed_row

TASKS = ("a", "b", "c", "d")
QUIET = {"TURBO_TELEMETRY_DISABLED": "1", "TURBO_NO_UPDATE_NOTIFIER": "1", "VIRTUAL_ENV": ""}


def command(folder, *argv, code=0):
    def run():
        ran = subprocess.run(argv, cwd=folder, env=os.environ | QUIET, capture_output=True)
        assert ran.returncode == code, (argv, ran.stdout[-2000:], ran.stderr[-2000:])
        return ran

    return run


def turbo_binary():
    machine = "arm64" if platform.machine() == "aarch64" else "64"
    return next(peers.npm_packages("turbo", "turbo@2.11.18").glob(f"**/*linux-{machine}/bin/turbo"))


def repository(folder, files):
    for task in TASKS:
        (folder / task).mkdir(parents=True)
    for number in range(files):
        (folder / TASKS[number % 4] / f"{number}.txt").write_bytes(os.urandom(4096))
    package = {"name": "x", "packageManager": "npm@10.0.0", "scripts": dict.fromkeys(TASKS, "true")}
    texts = {
        ".gitignore": ".tox\n.turbo\n",
        "tiercel.toml": "".join(f"[layer.{task}]\nrun = 'true'\ninputs = ['{task}/**']\n" for task in TASKS),
        "tox.ini": "[tox]\nenv_list = a,b,c,d\n[testenv]\nskip_install = true\n"
        "allowlist_externals = true\ncommands = true\n",
        "turbo.json": json.dumps({"tasks": {task: {"inputs": [f"{task}/**"]} for task in TASKS}}),
        "package.json": json.dumps(package),
        "package-lock.json": json.dumps({"name": "x", "lockfileVersion": 3, "packages": {}}),
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    identity = ("-c", "user.name=x", "-c", "user.email=x@example.com", "-c", "gc.auto=0")
    for step in (("init", "-q"), ("add", "-A"), (*identity, "commit", "-qm", "x")):
        command(folder, "git", *step)()
    return folder


def compare_runs(base, tiercel):
    tox = peers.python_env("tox", "tox==4.71.1") / "tox"
    turbo = turbo_binary()
    small, large = repository(base / "small", 2000), repository(base / "large", 20_000)
    times = side_by_side(
        {
            "cached": command(small, tiercel, "run"),
            "large": command(large, tiercel, "run"),
            "tox": command(small, tox, "run-parallel", "--parallel-no-spinner"),
            "tox in turn": command(small, tox, "run"),
            "turbo": command(small, turbo, "run", *TASKS),
            "turbo large": command(large, turbo, "run", *TASKS),
            "uncached": command(small, tiercel, "run", "--no-cache"),
            "turbo uncached": command(small, turbo, "run", "--force=true", *TASKS),
            "verify": command(small, tiercel, "verify"),
            "help": command(small, tiercel, "--help"),
        },
        rounds=15,
    )
    case = "Cached run, 4 layers, 2,000 files"
    speed_row(case, times["cached"], "tox", min(times["tox"], times["tox in turn"]), 2)
    speed_row(case, times["cached"], "turbo", times["turbo"], 1 / 3)
    speed_row("Cached run, 20,000 files", times["large"], "turbo", times["turbo large"])
    growth = times["large"] / times["cached"]
    row(
        "Cached run, 20,000 against 2,000 files",
        show(times["large"]),
        "",
        f"{growth:.2f}x the time",
        "under 4x",
        growth < 4,
    )
    speed_row("Run without the cache, 2,000 files", times["uncached"], "turbo", times["turbo uncached"])
    row("`tiercel verify`, 2,000 files", show(times["verify"]), "", "")
    row("`tiercel --help`", show(times["help"]), "", "", "under 100 ms", times["help"] < 0.1)


def measure_memory(base, tiercel):
    folder = base / "memory"
    folder.mkdir()
    failure = f"<failure message='no'>{'at some frame&#10;' * 60}</failure>"
    for name, body in (("passing", ""), ("failing", failure)):
        cases = "".join(
            f"<testcase classname='suite.m{n // 50}' name='test_{n}'>{body}</testcase>" for n in range(50_000)
        )
        (folder / f"{name}.xml").write_text(f"<testsuite>{cases}</testsuite>")
    flood = "yes 'an ordinary line of some test output' | head -c 1000000000"
    layers = {
        "50,000 JUnit cases": ("cp passing.xml {results}", "results = 'junit'", 0),
        "50,000 failing JUnit cases of 1 kB": ("cp failing.xml {results}", "results = 'junit'", 1),
        "A layer that prints 1 GB": (flood, "", 0),
        "A layer that prints 1 GB in one line": ("head -c 1000000000 /dev/zero", "", 0),
        "1 GB of noise around TAP results": (f"{flood}; echo; echo 1..1; echo ok", "results = 'tap'", 0),
    }
    # A small process does the measuring, since a child's peak starts at its parent's size.
    meter = (
        "import os, sys, time; start = time.time();"
        "quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)];"
        "pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet);"
        "_, status, usage = os.wait4(pid, 0);"
        "print(os.waitstatus_to_exitcode(status), usage.ru_maxrss, time.time() - start)"
    )
    for case, (run, more, code) in layers.items():
        (folder / "tiercel.toml").write_text(f"[layer.a]\nrun = {json.dumps(run)}\n{more}")
        measured = command(
            folder, sys.executable, "-c", meter, tiercel, "run", "--json", "--junit", base / "out.xml"
        )()
        exited, kibibytes, seconds = map(float, measured.stdout.split())
        assert exited == code, case
        megabytes = kibibytes * 1024 / 1e6
        row(case, show(seconds), "", f"{megabytes:.0f} MB", "under 200 MB", megabytes < 200)


def compare_plugin(base, with_tiercel):
    without = wheel.install(base / "without")
    subprocess.run([*peers.UV, "pip", "uninstall", "-p", without.parent, "tiercel"], check=True)
    for tests in (1, 1000):
        folder = base / f"unrelated-{tests}"
        folder.mkdir()
        (folder / "test_a.py").write_text("".join(f"def test_{n}(): pass\n" for n in range(tests)))
        runs = {str(place): command(folder, place / "pytest", "-q") for place in (with_tiercel, without)}
        ours, theirs = side_by_side(runs, rounds=40 if tests == 1 else 12).values()
        added = ours / theirs - 1
        case = f"An unrelated pytest run of {tests:,} test{'s' * (tests > 1)}"
        row(case, show(ours), f"no plugin {show(theirs)}", f"{added:+.1%}", "under 5%", added < 0.05)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        installed = wheel.install(Path(name, "with"))
        compare_runs(Path(name), installed / "tiercel")
        measure_memory(Path(name), installed / "tiercel")
        compare_plugin(Path(name), installed)
