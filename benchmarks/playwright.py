"""Real projects' Playwright suites, unedited, under Playwright and under `--tiercel-playwright`.

Each run is a whole pytest process, on the same Chromium, with both drivers' default settings. The tests are
every Nth file of the selection that devtools/playwright_suites checks (see CASES). A warm-up round finds
those that pass under both drivers, and only they are timed. The drivers take turns, and medians are reported.
A run in which a flaky test fails is discarded and repeated, with a message.

No driver can shorten some of the time. A plugin measures it in every timed run, under both drivers:

- The app's start-up: the wall time of the fixtures that start, reset and stop the app, teardown included.
- Fixed sleeps: what the suite asks of `time.sleep` and `wait_for_timeout`, outside those fixtures.
- Server CPU: that of the app's process after its start-up, or of the requests that an in-process server
  handles. It may overlap the sleeps, so it is shown beside them and never added to them.

"The rest" is the run without start-up and sleeps. It still has pytest's collection, the server's answers and
the app's JavaScript, so the app's true share is larger than the one shown.

    python -m benchmarks.playwright [--rounds N] [SUITE...]
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

from devtools.peers import Unavailable
from devtools.playwright_suites import running
from devtools.playwright_suites.suites import FORMSET, SHINY, STREAMLIT, Suite
from devtools.timing import row, show

GOAL, FLOOR = 2, 1.2
DRIVERS: tuple[running.Driver, ...] = ("Tiercel", "Playwright")
# The suite, its timed files, and the functions of its app's fixtures.
CASES = (
    (STREAMLIT, slice(2, None, 4), ("app_server",)),
    (SHINY, slice(0, None, 5), ("local_app", "fixture_func")),
    (FORMSET, slice(1, None, 4), ("live_server", "django_db_setup", "_django_db_helper")),
)


def passing_under_both(suite: Suite, files: list[str]) -> tuple[list[str], int]:
    """Also how many pass under Playwright."""
    ours, theirs = (running.run(suite, driver, files).results for driver in DRIVERS)
    expected = [test for test, result in theirs.items() if result.passed]
    return [test for test in expected if test in ours and ours[test].passed], len(expected)


def timed(
    suite: Suite, driver: running.Driver, tests: list[str], fixtures: tuple[str, ...]
) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        meter = Path(folder, "meter.json")
        options = ["-psuite_meter", f"--meter={meter}", *(f"--app-fixture={name}" for name in fixtures)]
        for _ in range(3):
            done = running.run(suite, driver, [*options, *tests])
            failed = set(tests) - {test for test, result in done.results.items() if result.passed}
            if not failed:
                break
            print(f"Discarding a run under {driver}, in which {min(failed)} failed", file=sys.stderr)
        assert not failed, done.output
        seconds = json.loads(meter.read_text())
    return seconds | {"all": done.seconds, "rest": done.seconds - seconds["app"] - seconds["sleeps"]}


def measure(suite: Suite, files: slice, fixtures: tuple[str, ...], rounds: int) -> None:
    tests, expected = passing_under_both(suite, running.selection(suite)[files])
    assert tests, f"no test of {suite.name} passes under both drivers"
    turns = [[timed(suite, driver, tests, fixtures) for driver in DRIVERS] for _ in range(rounds)]
    ours, theirs = (
        {part: statistics.median(run[part] for run in runs) for part in runs[0]}
        for runs in zip(*turns, strict=True)
    )
    ratio, ratios = theirs["all"] / ours["all"], [peer["all"] / own["all"] for own, peer in turns]
    row(
        f"{suite.name}, {len(tests)} tests" + (f" of {expected}" if len(tests) < expected else ""),
        show(ours["all"]),
        f"Playwright {show(theirs['all'])}",
        f"{ratio:.2f}x ({min(ratios):.2f} to {max(ratios):.2f})",
        f"{GOAL}x" if ratio >= GOAL else f"{GOAL}x: **missed**; at least {FLOOR}x",
        ratio >= FLOOR,
    )
    for part, name in {"app": "the app's start-up", "sleeps": "fixed sleeps", "server": "server CPU"}.items():
        own, peer = (run[part] / run["all"] for run in (ours, theirs))
        shares = f"{own:.0%} of Tiercel's run, {peer:.0%} of Playwright's"
        row(f"{suite.name}: {name}", show(ours[part]), f"Playwright {show(theirs[part])}", shares)
    rest = f"{theirs['rest'] / ours['rest']:.2f}x"
    row(f"{suite.name}: the rest", show(ours["rest"]), f"Playwright {show(theirs['rest'])}", rest)


def main() -> None:
    names = [suite.name for suite, _, _ in CASES]
    parser = argparse.ArgumentParser("python -m benchmarks.playwright")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(names))
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    if unknown := sorted(set(given.suites) - set(names)):
        parser.error(f"{unknown[0]} is not one of {', '.join(names)}")
    for suite, files, fixtures in CASES:
        if suite.name in (given.suites or names):
            try:
                measure(suite, files, fixtures, given.rounds)
            except Unavailable as error:
                row(suite.name, "", "", f"skipped: {error}")


if __name__ == "__main__":
    main()
