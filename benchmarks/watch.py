"""From saving a UI test to its verdict: `tiercel run --watch` beside a cold run of pytest-playwright.

The test is that of the `ui` benchmark (a load, 4 fills, 3 clicks and 5 waits), on the same Chromium, with
the app's server already running. Each tool is installed in an environment of its own. Tiercel has its default
settings, so it records a trace and stores a report. Its clock starts before the file is written, and stops
when the verdict has been printed. Playwright's is the whole pytest process, with no trace and no cache
plugin; it runs with its own browser switches and with Tiercel's, and the faster counts. They take turns, and
each starts only once the watch is idle, so that none competes with the start of the next spare.

    python -m benchmarks.watch [ROUNDS]
"""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

import psutil

from devtools import wheel
from devtools.timing import side_by_side, speed_row
from tests.ui import peers
from tests.ui.site import Site
from tiercel.process import scratch
from tiercel.ui.cdp import chromium

WORK = Path(__file__).with_name("ui_work")
TARGET = 3


def wait_until_idle(pid: int) -> None:
    def used() -> float:
        family = psutil.Process(pid).children(recursive=True)
        total = 0.0
        for one in family:
            with suppress(psutil.NoSuchProcess):
                total += sum(one.cpu_times()[:2])
        return total

    earlier = -1.0
    while abs((now := used()) - earlier) > 0.015:
        earlier = now
        time.sleep(0.5)


def compare(case: str, programs: Path, folder: Path, env: dict[str, str], option: str, rounds: int) -> None:
    """With an `option`, Tiercel runs the very file that Playwright does."""
    source = (WORK / "suite.py").read_text().replace("range(20)", "[NUMBER]")
    ours, theirs, numbers = folder / "ours", folder / "theirs", count()

    def save(project: Path) -> None:
        project.mkdir(exist_ok=True)
        (project / "test_suite.py").write_text(source.replace("NUMBER", str(next(numbers))))

    def verdict() -> None:
        assert watch.stdout
        shown = ""
        while "Verdict:" not in shown:
            shown += (line := watch.stdout.readline())
            assert line, shown
        assert "Verdict: passed" in shown, shown
        assert "1 test" in shown, shown
        assert "cached" not in shown, shown

    def cold(driver: str) -> None:
        save(theirs)
        variables = {**env, "DRIVER": driver, "SWITCHES": json.dumps(switches)}
        done = subprocess.run(peer, cwd=theirs, env=variables, capture_output=True, text=True)
        assert "1 passed" in done.stdout, done.stdout + done.stderr

    peer = [peers.drivers() / "python", "-m", "pytest", "-q", "-pno:cacheprovider"]
    switches = [one for one in chromium.arguments(folder, (), headless=True) if "user-data" not in one]
    save(ours)
    (ours / "tiercel.toml").write_text(f'[layer.e2e]\npytest = "test_suite.py {option}"\n')
    command = [programs / "tiercel", "run", "--watch"]
    variables = {**env, "DRIVER": "playwright" if option else "tiercel", "VIRTUAL_ENV": str(programs.parent)}
    with subprocess.Popen(command, cwd=ours, env=variables, stdout=subprocess.PIPE, text=True) as watch:
        try:
            verdict()
            turns = {
                "before ours": lambda: wait_until_idle(watch.pid),
                "ours": lambda: (save(ours), verdict()),
                "before theirs": lambda: wait_until_idle(watch.pid),
                "stock": partial(cold, "playwright"),
                "switched": partial(cold, "switched"),
            }
            took = side_by_side(turns, rounds)
        finally:
            watch.terminate()
    best = min(took["stock"], took["switched"])
    speed_row(f"From a save to its verdict, {case}", took["ours"], "cold Playwright", best, TARGET)


def main() -> None:
    rounds = int(sys.argv[1]) if sys.argv[1:] else 7
    with Site() as site, scratch.folder() as installed:
        programs = wheel.install(installed / "venv")
        site.serve("/api", lambda request: request.body)
        app = site.serve("/", (WORK / "app.html").read_text())
        env = {**os.environ, "TIERCEL_BROWSER": chromium.find_chromium(None), "APP": f"{app}#0"}
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        for case, option in (("a `ui` test", ""), ("a Playwright test", "--tiercel-playwright")):
            with scratch.folder() as folder:
                compare(case, programs, folder, env, option, rounds)


if __name__ == "__main__":
    main()
