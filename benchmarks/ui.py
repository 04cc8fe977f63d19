"""`ui` beside Playwright and Selenium, all on one browser binary.

Suites: whole pytest runs of the same 20 tests (a load, 4 fills, 3 clicks and 5 waits each; each click calls
an API that answers at once, or after 100 ms), taking turns. Tiercel and "Playwright" have their default
settings, so Tiercel records its trace and Playwright records none. "Tuned Playwright" has Tiercel's browser
switches and one page for all tests, which it clears by hand, so it gives up isolation.

Operations: medians, from a process for each driver that runs `ui_work/operations.py`. A "busy" page has a
timer and an animation running. The lag is from a change of the DOM to the return of the waiting call.
Locators are counted on a page of 20,000 elements.

Growth: the fixture, a locator within rows, a heal and `tiercel heal`, at two sizes.

    python -m benchmarks.ui [suites] [operations] [growth]
"""

import json
import os
import shutil
import subprocess
import sys
from contextlib import chdir
from functools import partial
from pathlib import Path

from benchmarks.ui_work import growth
from devtools.peers import ROOT, debian_packages
from devtools.timing import row, show, side_by_side, speed_row
from tests.ui import peers
from tests.ui.site import Site
from tiercel.process import scratch
from tiercel.ui.cdp import chromium

WORK = Path(__file__).with_name("ui_work")


def suites(python: Path, env: dict[str, str], folder: Path) -> None:
    quiet = ["-q", *(f"-pno:{plugin}" for plugin in ("hypothesispytest", "anyio", "xdist", "cacheprovider"))]

    for name, config in (("traced", ""), ("untraced", "ui.trace = false")):
        (folder / name).mkdir()
        (folder / name / "tiercel.toml").write_text(config)
        shutil.copy(WORK / "suite.py", folder / name / "test_suite.py")

    def run(url: str, interpreter: Path | str, driver: str, *options: str, where: str = "traced") -> None:
        variables = {**env, "DRIVER": driver, "APP": url}
        command = [interpreter, "-m", "pytest", *quiet, *options]
        done = subprocess.run(command, cwd=folder / where, env=variables, capture_output=True, text=True)
        assert "20 passed" in done.stdout, done.stdout + done.stderr

    with Site() as site:
        site.serve("/api", lambda request: request.body)
        app = site.serve("/", (WORK / "app.html").read_text())
        for api, delay, rounds in (("an instant API", 0, 5), ("a 100 ms API", 0.1, 3)):
            case, suite = f"20 tests, {api}", partial(run, f"{app}#{delay}")
            runs = {
                "Tiercel": partial(suite, sys.executable, "tiercel"),
                "untraced": partial(suite, sys.executable, "tiercel", where="untraced"),
                "Playwright": partial(suite, python, "playwright"),
                "tuned Playwright": partial(suite, python, "tuned"),
                "Playwright, tracing": partial(suite, python, "playwright", "--tracing=retain-on-failure"),
            }
            took = side_by_side(runs, rounds)
            ours, untraced = took.pop("Tiercel"), took.pop("untraced")
            for peer, seconds in took.items():
                speed_row(case, ours, peer, seconds, 2 if peer == "Playwright" else None)
            row(
                f"{case}: the trace's cost",
                show(ours),
                f"no trace {show(untraced)}",
                f"{ours / untraced - 1:+.1%}",
            )


def operations(python: Path, env: dict[str, str]) -> None:
    def measure(interpreter: Path | str, driver: str) -> dict[str, float]:
        command = [interpreter, "-m", "benchmarks.ui_work.operations", driver]
        return json.loads(
            subprocess.run(command, cwd=ROOT, env=env, stdout=subprocess.PIPE, check=True).stdout
        )

    ours = measure(sys.executable, "Tiercel")
    others = {driver: measure(python, driver) for driver in ("Playwright", "Selenium")}
    for case, seconds in ours.items():
        best, name = min((took[case], name) for name, took in others.items() if case in took)
        if case.startswith("lag"):
            row(case, show(seconds), f"{name} {show(best)}", show(seconds), "5 ms", seconds <= 0.005)
        else:
            target = 2 if case in ("evaluate", "click", "fill") else 1 if "20,000" in case else None
            speed_row(case, seconds, name, best, target)


def main() -> None:
    wanted = sys.argv[1:] or ["suites", "operations", "growth"]
    debian_packages("chromium-driver")  # without it, Selenium would try to download one
    python = peers.drivers() / "python"
    with scratch.folder() as folder:
        switches = [one for one in chromium.arguments(folder, (), headless=True) if "user-data" not in one]
        env = {
            "SE_OFFLINE": "true",
            **os.environ,
            "TIERCEL_BROWSER": chromium.find_chromium(None),
            "SWITCHES": json.dumps(switches),
        }
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        if "suites" in wanted:
            suites(python, env, folder)
        if "operations" in wanted:
            operations(python, env)
        if "growth" in wanted:
            with chdir(folder):
                growth.main(folder)


if __name__ == "__main__":
    main()
