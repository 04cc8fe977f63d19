"""Runs tests on a browser engine, and writes the manual's tables of engines from the results.

python -m devtools.engines [FOLDER]

FOLDER has an ENGINE-results.json for each engine. By default, they are those of the last `make test-real`.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from devtools.isolation import can_isolate, is_isolated, isolated
from devtools.peers import PEERS, ROOT

NAMES = {"chromium": "Chromium", "firefox": "Firefox", "webkit": "WebKit"}
PAGE = ROOT / "docs/how-to/browsers.md"
MARK = "<!-- The rest is written by: python -m devtools.engines -->"
RESULTS = PEERS / "engine-results"
Results = Mapping[str, Mapping[str, object]]


def on_loopback(argv: Sequence[object], home: Path, **variables: str) -> list[str]:
    """The command with these variables, and with only loopback where the system allows that."""
    if can_isolate() and not is_isolated():
        return isolated(argv, home=home, env={"TIERCEL_PEERS": str(PEERS), **variables})
    return ["env", *(f"{name}={value}" for name, value in variables.items()), *map(str, argv)]


def run_pytest(*arguments: object, **variables: str) -> subprocess.CompletedProcess[str]:
    argv = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]
    with tempfile.TemporaryDirectory() as home:
        command = on_loopback(argv, Path(home), **variables)
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def read(folder: Path) -> dict[str, Results]:
    return {engine: json.loads((folder / f"{engine}-results.json").read_text()) for engine in NAMES}


def counts(results: Results) -> Counter[object]:
    """Of the tests that use a browser, how many ended in each way."""
    return Counter(one["result"] for one in results.values() if one["uses_browser"])


def rate(results: Results) -> float:
    """The share that passed, of the tests that use a browser and are not about Chromium's own machinery."""
    found = counts(results)
    return found["passed"] / (found.total() - found["chromium"])


def _table(heading: str, rows: Mapping[str, list[str]]) -> Iterator[str]:
    yield f"| {heading} | {' | '.join(NAMES.values())} |\n|---|---|---|---|"
    yield from (f"| {name} | {' | '.join(cells)} |" for name, cells in rows.items())


def features(runs: Mapping[str, Results]) -> str:
    """One row for each feature that some engine lacks. Only a test that passed gives a "yes"."""
    needing: dict[str, set[str]] = {}
    for results in runs.values():
        for test, one in results.items():
            if one["result"] == "unproven":
                needing.setdefault(str(one["reason"]), set()).add(test)

    def cell(feature: str, results: Results) -> str:
        ends = [results[test] for test in needing[feature] if test in results]
        if any((one["result"], one["reason"]) == ("unproven", feature) for one in ends):
            return "no"
        return "yes" if any(one["result"] == "passed" for one in ends) else "not tested"

    rows = {
        feature[0].upper() + feature[1:]: [cell(feature, results) for results in runs.values()]
        for feature in sorted(needing, key=str.lower)
    }
    return "\n".join(_table("Feature", rows))


def totals(runs: Mapping[str, Results]) -> str:
    titles = {
        "passed": "Passed",
        "unproven": "Unproven, for a feature above",
        "failed": "Failed",
        "skipped": "Skipped",
        "chromium": "Not run: they test Chromium's own machinery, such as CDP",
    }
    found = [counts(results) for results in runs.values()]
    rows = {title: [str(one[result]) for one in found] for result, title in titles.items()}
    rows["Passed, of those that ran"] = [f"{rate(results):.1%}" for results in runs.values()]
    return "\n".join(_table("Tiercel's own tests that use a browser", rows))


if __name__ == "__main__":
    last = read(Path(sys.argv[1]) if sys.argv[1:] else RESULTS)
    PAGE.write_text(f"{PAGE.read_text().partition(MARK)[0]}{MARK}\n\n{features(last)}\n\n{totals(last)}\n")
