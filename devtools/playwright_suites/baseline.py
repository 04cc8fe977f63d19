"""Playwright's results, which are computed once for each file and stored among the peers."""

import json
import subprocess
from collections.abc import Sequence
from dataclasses import asdict

from filelock import FileLock

from devtools.peers import installed
from devtools.playwright_suites import running
from devtools.playwright_suites.running import Result
from devtools.playwright_suites.suites import Suite


def file_of(test: str) -> str:
    return test.partition("::")[0]


def baseline(suite: Suite, files: Sequence[str], *, retry: bool = False) -> dict[str, Result]:
    """A test that fails is tried again, so that a busy machine does not lower the bar.

    With `retry`, so is one that failed in an earlier run.
    """
    browser = subprocess.check_output([running.browser(), "--version"], text=True)
    recipe = (suite.requirements.split(), suite.options, suite.env, suite.playwright, browser)
    store = installed(f"{suite.name}-baseline", recipe, lambda folder: None) / "results.json"
    with FileLock(store.with_suffix(".lock")):
        stored = json.loads(store.read_text()) if store.exists() else {}
        results = {test: Result(**one) for file in files for test, one in stored.get(file, {}).items()}
        new = [file for file in files if file not in stored]
        if new:
            results |= running.run(suite, "Playwright", new).results
        failed = [test for test, one in results.items() if one.outcome == "failed" and "::" in test]
        if again := [test for test in failed if retry or file_of(test) in new]:
            results |= running.run(suite, "Playwright", again).results
        for test, one in results.items():
            stored.setdefault(file_of(test), {})[test] = asdict(one)
        store.write_text(json.dumps(stored, indent=1))
    return results
