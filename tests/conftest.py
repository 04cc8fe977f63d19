"""Tests judge Tiercel from outside: they write a small project, and run the real commands in it."""

import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import textwrap
from pathlib import Path

import psutil
import pytest
from hypothesis import settings

from devtools.peers import SHARED
from tests import limits

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and would hand that down to the commands under test.
signal.signal(signal.SIGINT, signal.default_int_handler)

BIN = Path(sysconfig.get_path("scripts"))


def _resemble_macos():
    """Its temporary folder is behind a link, and has a real path of 56 characters."""
    base = Path(f"/tmp/portable-tests-{os.getuid()}")
    (real := Path(f"{base}/private-".ljust(56, "x"))).mkdir(parents=True, exist_ok=True)
    if not (link := base / "link").is_symlink():
        link.symlink_to(real)
    os.environ["TMPDIR"], tempfile.tempdir = f"{link}/", None


if limits.PORTABLE:
    os.environ["PATH"] = f"{Path(__file__).with_name('stand_ins')}{os.pathsep}{os.environ['PATH']}"
    if not limits.MACOS:
        _resemble_macos()


def pytest_addoption(parser):
    parser.addoption("--part", nargs=2, type=int, default=(0, 1), help="I N: every Nth test, from the Ith")


def pytest_collection_modifyitems(config, items):
    first, step = config.option.part
    items[:] = items[first::step]
    if limits.WINE:  # these are set for pytest and its workers, and a user would not have them
        for name in ("PYTHONPYCACHEPREFIX", "PYTHONIOENCODING"):
            os.environ.pop(name, None)
    for item in items:
        if {"driver", "drivers"} & set(item.fixturenames):
            item.add_marker(limits.needs_browser)


class Outcome:
    def __init__(self, process):
        self.code, self.stdout, self.stderr = process.returncode, process.stdout, process.stderr
        self.text = self.stdout + self.stderr

    def __repr__(self):
        return f"<exit {self.code}\n{self.text}>"

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def layers(self):
        return {layer["name"]: layer for layer in self.json["layers"]}

    @property
    def checks(self):
        return {check["id"]: check for layer in self.json["layers"] for check in layer["checks"]}


class Project:
    """A folder with a space and Chinese in its name, its own temporary folder, and a place beside it."""

    def __init__(self, base):
        self.root, self.outside, self.temp = base / "my 项目", base / "outside", base / "temp"
        for folder in (self.root, self.outside, self.temp):
            folder.mkdir()
        foreign = ("TIERCEL_", "PYTEST_", "GITHUB_", "PYTHONUNBUFFERED")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
        self.env |= {"TMPDIR": str(self.temp), "OUTSIDE": str(self.outside), "VIRTUAL_ENV": sys.prefix}
        if limits.PORTABLE:
            self.env["TIERCEL_PORTABLE"] = "1"
        if limits.WINDOWS:
            self.env |= {"TEMP": str(self.temp), "TMP": str(self.temp)}
        self.env["PATH"] = f"{BIN}{os.pathsep}{self.env['PATH']}"
        self.env["PYTEST_ADDOPTS"] = "-p no:hypothesispytest -p no:anyio"  # they only slow the start

    def write(self, name, text=""):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        return path

    def config(self, text):
        return self.write("tiercel.toml", text)

    def _found(self, argv, env):
        """Windows looks for a program on the parent's PATH, and only for an .exe."""
        path = (self.env | (env or {}))["PATH"]
        return (shutil.which(argv[0], path=path) or argv[0], *argv[1:]) if limits.WINDOWS else argv

    def start(self, *argv, env=None, cwd=".", **options):
        argv = self._found(argv, env)
        return subprocess.Popen(argv, cwd=self.root / cwd, env=self.env | (env or {}), **options)

    def run(self, *argv, env=None, cwd=".", stdin="", timeout=120, memory_mb=None):
        argv = self._found(argv, env)
        if memory_mb and not (limits.WINDOWS or limits.MACOS):
            argv = ("sh", "-c", f'ulimit -d {memory_mb * 1024} && exec "$@"', "sh", *argv)
        options = {"capture_output": True, "encoding": "utf-8", "errors": "replace", "timeout": timeout}
        env = self.env | (env or {})
        return Outcome(subprocess.run(argv, cwd=self.root / cwd, env=env, input=stdin, **options))

    def tiercel(self, *arguments, **options):
        outcome = self.run(BIN / "tiercel", *arguments, **options)
        assert "Traceback (most recent call last)" not in outcome.stderr, outcome
        return outcome

    def pytest(self, *arguments, **options):
        return self.run(sys.executable, "-m", "pytest", *arguments, **options)

    def add_unix_programs(self):
        """git, sh, cat and the like. Wine borrows Linux's, and on Windows they come with Git."""
        if (folder := os.environ.get("LINUX_PROGRAMS", "")) not in self.env["PATH"]:
            self.env["PATH"] += os.pathsep + folder

    def commit(self):
        self.add_unix_programs()
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
        for step in (("init", "-q"), ("add", "-A"), (*identity, "commit", "-qm", "test", "--allow-empty")):
            assert self.run("git", *step).code == 0

    def processes(self):
        """The command lines of all that was started from here and still lives."""

        def is_ours(env):  # a program with a minimal environment has only the second
            scratch = env.get("TIERCEL_SCRATCH", "")
            return env.get("OUTSIDE") == str(self.outside) or scratch.startswith(f"{self.temp}{os.sep}")

        def works_here(one):  # macOS hides the environment of its own programs
            return one["pid"] != os.getpid() and Path(one.get("cwd") or "/").is_relative_to(self.root.parent)

        wanted = ["pid", "environ", "cmdline", *["cwd"] * limits.PORTABLE]
        found = (process.info for process in psutil.process_iter(wanted) if process.info["cmdline"])
        return [" ".join(one["cmdline"]) for one in found if is_ours(one["environ"] or {}) or works_here(one)]


@pytest.fixture
def project(tmp_path_factory):
    # Not tmp_path: its long names would overflow the paths of Unix sockets.
    return Project(tmp_path_factory.mktemp("p"))


@pytest.fixture(scope="session")
def shared_data():
    if not (SHARED / "data").is_dir():
        pytest.skip("the outside test data in ../shared/data is absent")
    return SHARED / "data"
