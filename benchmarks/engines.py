"""`ui` beside Selenium, on the same Firefox and on the same WebKit.

Whole pytest runs of the 20 tests of `benchmarks.ui`, start-up included, taking turns, with only loopback.
Tiercel has its default settings, so it isolates each test and records a trace. Selenium has one tab for all
tests, which it clears by hand, a direct query for each locator, and polls every 5 ms. The same tests with no
step after the page has loaded show how much of that time is the browser's own.

    python -m benchmarks.engines [firefox] [webkit] [ROUNDS]
"""

import json
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.ui import WORK
from devtools.isolation import isolated
from devtools.peers import PEERS, ROOT, debian_packages
from devtools.timing import row, show, side_by_side, speed_row
from tests.ui import peers
from tests.ui.site import Site
from tiercel.config.ui import Ui
from tiercel.process import scratch
from tiercel.ui.bidi.preferences import PREFERENCES
from tiercel.ui.webdriver.webkit import minibrowser

QUIET = ["-q", *(f"-pno:{plugin}" for plugin in ("hypothesispytest", "anyio", "xdist", "cacheprovider"))]
PACKAGES = {"firefox": ("firefox-esr",), "webkit": ("webkit2gtk-driver", "xvfb")}


def variables(engine: str) -> dict[str, str]:
    """Both get the same program, and Selenium gets our settings, but on WebKit no compositing at all."""
    if engine == "firefox":
        return {
            "TIERCEL_FIREFOX": shutil.which("firefox-esr"),
            "GECKODRIVER": str(peers.geckodriver()),
            "PREFERENCES": json.dumps(PREFERENCES),
        }
    return {
        "TIERCEL_WEBKIT": minibrowser.find_browser(Ui(), ROOT),
        "WEBKIT_DRIVER": shutil.which("WebKitWebDriver"),
        "PREFERENCES": json.dumps(minibrowser._WITHOUT_A_DESKTOP | {"WEBKIT_DISABLE_COMPOSITING_MODE": "1"}),
    }


def compare(engine: str, rounds: int, folder: Path) -> None:
    (folder / "tiercel.toml").touch()
    shutil.copy(WORK / "suite.py", folder / "test_suite.py")
    suite = (WORK / "suite.py").read_text()
    (folder / "test_loads.py").write_text(suite[: suite.index('    expect(page.get_by_role("heading"))')])
    shutil.copy(WORK / "selenium_page.py", folder)
    env = {**os.environ, **variables(engine), "TIERCEL_BROWSER": engine, "SE_OFFLINE": "true"}

    def run(url: str, python: Path | str, driver: str, *options: str) -> None:
        given = {**env, "DRIVER": driver, "APP": url}
        command = [python, "-m", "pytest", *QUIET, *options]
        done = subprocess.run(command, cwd=folder, env=given, capture_output=True, text=True)
        assert "20 passed" in done.stdout, done.stdout + done.stderr

    with Site() as site:
        site.serve("/api", lambda request: request.body)
        app = site.serve("/", (WORK / "app.html").read_text())
        for api, delay, target in (("an instant API", 0, 2), ("a 100 ms API", 0.1, None)):
            ours = partial(run, f"{app}#{delay}", sys.executable, "tiercel")
            peer = partial(run, f"{app}#{delay}", peers.drivers() / "python", "selenium", "-pno:playwright")
            runs = {"Tiercel": partial(ours, "test_suite.py"), "Selenium": partial(peer, "test_suite.py")}
            took = side_by_side(runs | ({} if delay else {"loads": partial(peer, "test_loads.py")}), rounds)
            speed_row(f"20 tests on {engine}, {api}", took["Tiercel"], "Selenium", took["Selenium"], target)
            if loads := took.get("loads"):
                share = f"{loads / took['Selenium']:.0%} of its suite"
                row(f"Only the 20 page loads on {engine}", "", f"Selenium {show(loads)}", share)


def main(words: list[str]) -> int:
    engines = [one for one in PACKAGES if one in words] or list(PACKAGES)
    with scratch.folder() as folder:
        if "--inside" in words:
            for engine in engines:
                compare(engine, next(map(int, filter(str.isdigit, words)), 5), folder)
            return 0
        debian_packages(*(package for engine in engines for package in PACKAGES[engine]))
        peers.drivers()
        peers.geckodriver()
        command = [sys.executable, "-m", "benchmarks.engines", "--inside", *words]
        inside = isolated(command, home=folder, env={"TIERCEL_PEERS": str(PEERS)})
        return subprocess.run(inside, cwd=ROOT).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
