"""From saving a UI test to its verdict: `tiercel run --watch` beside a cold run of pytest-playwright.

The test is that of the `ui` benchmark (a load, 4 fills, 3 clicks and 5 waits), on the same Chromium, with
default settings and with the app's server already running. Tiercel's clock starts before the file is written
and stops when the verdict has been printed. Playwright's is the whole pytest process. They take turns, and
each starts only once the watch is idle, so that neither competes with the start of the next spare.

    python -m benchmarks.watch [ROUNDS]
"""

import os
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

import psutil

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
        return sum(sum(one.as_dict(["cpu_times"])["cpu_times"][:2]) for one in family if one.is_running())

    earlier = -1.0
    while abs((now := used()) - earlier) > 0.015:
        earlier = now
        time.sleep(0.5)


def compare(case: str, folder: Path, env: dict[str, str], option: str, rounds: int) -> None:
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

    def cold() -> None:
        save(theirs)
        variables = {**env, "DRIVER": "playwright"}
        done = subprocess.run(peer, cwd=theirs, env=variables, capture_output=True, text=True)
        assert "1 passed" in done.stdout, done.stdout + done.stderr

    peer = [peers.drivers() / "python", "-m", "pytest", "-q"]
    save(ours)
    # The peer's environment has none of the plugins that Tiercel's own tests need.
    others = " ".join(f"-p no:{one}" for one in ("hypothesispytest", "xdist", "rerunfailures"))
    (ours / "tiercel.toml").write_text(f'[layer.e2e]\npytest = "test_suite.py {others} {option}"\n')
    command = [sys.executable, "-m", "tiercel", "run", "--watch"]
    variables = {**env, "DRIVER": "playwright" if option else "tiercel", "VIRTUAL_ENV": sys.prefix}
    with subprocess.Popen(command, cwd=ours, env=variables, stdout=subprocess.PIPE, text=True) as watch:
        try:
            verdict()
            turns = {
                "before ours": lambda: wait_until_idle(watch.pid),
                "ours": lambda: (save(ours), verdict()),
                "before theirs": lambda: wait_until_idle(watch.pid),
                "theirs": cold,
            }
            took = side_by_side(turns, rounds)
        finally:
            watch.terminate()
    speed_row(f"From a save to its verdict, {case}", took["ours"], "cold Playwright", took["theirs"], TARGET)


def main() -> None:
    rounds = int(sys.argv[1]) if sys.argv[1:] else 7
    with Site() as site:
        site.serve("/api", lambda request: request.body)
        app = site.serve("/", (WORK / "app.html").read_text())
        env = {**os.environ, "TIERCEL_BROWSER": chromium.find_chromium(None), "APP": f"{app}#0"}
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        for case, option in (("a `ui` test", ""), ("a Playwright test", "--tiercel-playwright")):
            with scratch.folder() as folder:
                compare(case, folder, env, option, rounds)


if __name__ == "__main__":
    main()
