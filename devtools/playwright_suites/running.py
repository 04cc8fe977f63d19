"""Runs a suite under one driver, in a copy of its files and with loopback only."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from devtools.isolation import isolated
from devtools.peers import ROOT, UV, debian_packages, installed
from devtools.playwright_suites.suites import Suite

Driver = Literal["Playwright", "Tiercel"]
BROWSER = "/usr/bin/chromium-headless-shell"
PLUGINS = Path(__file__).with_name("plugins")


@dataclass(frozen=True)
class Result:
    outcome: str
    error: str = ""
    seconds: float = 0
    missing_calls: Sequence[str] = ()

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"


@dataclass(frozen=True)
class Run:
    results: dict[str, Result]
    """By test id, or by file where that could not be collected."""
    output: str
    seconds: float


def browser() -> str:
    if not os.path.exists(BROWSER):
        debian_packages("chromium-headless-shell")
    return BROWSER


def environment(suite: Suite) -> Path:
    """The suite's packages and Tiercel, without Playwright.

    This copy of Tiercel gives the entry point. A run puts the checkout's code before it.
    """
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = (*suite.requirements.split(), "pytest==9.2.0", "pytest-timeout==2.4.0", "requests")

    def install(folder: Path) -> None:
        subprocess.run([*UV, "venv", "--python", sys.executable, folder], check=True)
        # Streamlit 1.39 asks for an older Pillow and Rich than Tiercel does, and works with the newer ones.
        (folder / "overrides.txt").write_text("\n".join(project["dependencies"]))
        options = ["--compile-bytecode", "--override", folder / "overrides.txt", "-p", folder]
        subprocess.run([*UV, "pip", "install", *options, ROOT, *wanted], check=True)

    recipe = (wanted, project["dependencies"], project["entry-points"], sys.version_info[:2])
    return installed(f"{suite.name}-env", recipe, install)


def playwright(suite: Suite) -> Path:
    """A folder for PYTHONPATH with Playwright, and with `browsers/`, which leads it to Debian's Chromium."""
    wanted = (*suite.playwright, "greenlet==3.5.6", "pyee==13.0.1")
    if any(one.startswith("pytest-playwright") for one in wanted):
        wanted += ("pytest-base-url==2.1.0", "python-slugify==9.2.1", "text-unidecode==1.3")

    def install(folder: Path) -> None:
        options = ["--compile-bytecode", "--no-deps", "--python", sys.executable, "--target", folder]
        subprocess.run([*UV, "pip", "install", *options, *wanted], check=True)
        browsers = json.loads((folder / "playwright/driver/package/browsers.json").read_text())["browsers"]
        [revision] = [one["revision"] for one in browsers if one["name"] == "chromium-headless-shell"]
        for platform in ("linux64", "linux-arm64"):
            shell = folder / f"browsers/chromium_headless_shell-{revision}/chrome-headless-shell-{platform}"
            shell.mkdir(parents=True)
            (shell / "chrome-headless-shell").symlink_to(BROWSER)

    return installed(f"{suite.name}-playwright", (wanted, sys.version_info[:2]), install)


def selection(suite: Suite, *, whole: bool = False) -> list[str]:
    folder = suite.source() / suite.folder
    files = sorted(folder.glob(suite.files))
    return [file.relative_to(folder).as_posix() for file in (files if whole else suite.select(files))]


def run(suite: Suite, driver: Driver, arguments: Sequence[str]) -> Run:
    """`arguments` are pytest's: files, test ids and options. Tests marked xfail are left out."""
    source, programs = suite.source(), environment(suite) / "bin"
    path = [PLUGINS, ROOT / "src"]
    env = {"PATH": f"{programs}:/usr/bin:/bin", "TIERCEL_BROWSER": browser(), **suite.env}
    if driver == "Playwright" or suite.beside_playwright:
        path.append(playwright(suite))
    if driver == "Playwright":
        env["PLAYWRIGHT_BROWSERS_PATH"] = str(path[-1] / "browsers")
    elif suite.aid:
        arguments = [f"-p{suite.aid[0]}", *arguments]
    env["PYTHONPATH"] = os.pathsep.join(map(str, path))
    with tempfile.TemporaryDirectory() as name:
        home, copy, record = (Path(name, part) for part in ("home", "suite", "record.jsonl"))
        home.mkdir()
        record.touch()
        shutil.copytree(source, copy)
        command = [
            *(programs / "python", "-mpytest", "-psuite_recorder", f"--record={record}", "--timeout=120"),
            *("-pno:tiercel" if driver == "Playwright" else "--tiercel-playwright", "--rootdir=."),
            *("-q", "-m", "not xfail", "--continue-on-collection-errors", *suite.options, *arguments),
        ]
        start = time.perf_counter()
        output, size = "", -1
        # A timeout may end pytest. Then the next process goes on after that test.
        while size < (size := record.stat().st_size) and not record.with_suffix(".finished").exists():
            output += subprocess.run(
                isolated(command, home=home, env=env),
                cwd=copy / suite.folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
            ).stdout
        seconds = time.perf_counter() - start
        reports = [json.loads(line) for line in record.read_text().splitlines()]
    if not reports:
        raise RuntimeError(f"{suite.name} did not start under {driver}:\n{output}")
    return Run(results_of(reports), output, seconds)


def results_of(reports: list[dict]) -> dict[str, Result]:
    """A test passed if its setup, call and teardown all did, on the last try that the suite itself allows."""
    phases: dict[str, list[dict]] = {}
    for report in reports:
        if report["when"] in ("collect", "setup"):
            phases[report["test"]] = []
        phases.setdefault(report["test"], []).append(report)
    results = {}
    for test, own in phases.items():
        seconds = sum(one["seconds"] for one in own)
        if bad := [one for one in own if one["outcome"] != "passed"]:
            calls = sorted({call for one in own for call in one["missing_calls"]})
            results[test] = Result(bad[0]["outcome"], bad[0]["error"], seconds, calls)
        elif [one["when"] for one in own] == ["setup", "call", "teardown"]:
            results[test] = Result("passed", "", seconds)
        else:
            results[test] = Result("failed", "pytest ended during this test", seconds)
    return results
