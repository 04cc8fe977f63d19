"""Runs the tests under Wine, and fails unless enough of them pass.

    python -m devtools.wine_suite [PYTEST ARGUMENT...]

Each core gets a Wine of its own. Every file access is a round trip to Wine's server, which takes over twice
as long between two cores as within one.
"""

import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from devtools import wine
from tests.limits import BROWSER, GUARD

LEAST_PASSED = 90
_MOST_CORES = 8


def _start(folder: Path, core: int, words: list[str]) -> subprocess.Popen[bytes]:
    (folder / "junit.xml").unlink(missing_ok=True)
    results = f"--junitxml={wine.windows_path(folder / 'junit.xml')}"
    argv = ["taskset", "--cpu-list", str(core), *wine.pytest_command(folder, ["-n2", results, *words])]
    print(f"Writing to {folder / 'pytest.log'}", flush=True)
    with open(folder / "pytest.log", "wb") as log:
        return subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log)


def _summarise(folders: list[Path]) -> bool:
    """A skip is not a pass."""
    cases = [one for folder in folders for one in ElementTree.parse(folder / "junit.xml").iter("testcase")]
    skips = Counter(skip.get("message", "") for case in cases for skip in case.findall("skipped"))
    for reason, number in skips.most_common():
        print(f"{number:5} skipped: {reason}")
    counted = len(cases) - skips[GUARD] - skips[BROWSER]
    passed = sum(not any(part.tag in ("skipped", "failure", "error") for part in case) for case in cases)
    percent = 100 * passed / max(counted, 1)
    print(f"Of {counted} tests that need neither the guard nor a launched browser, {passed} passed.")
    print(f"That is {percent:.1f}%, and at least {LEAST_PASSED}% must.")
    return percent >= LEAST_PASSED


def main(words: list[str]) -> int:
    cores = sorted(os.sched_getaffinity(0))[:_MOST_CORES]
    folders = [wine.installation(number) for number in range(len(cores))]
    parts = [
        _start(folder, core, ["--part", str(number), str(len(cores)), *words])
        for number, (folder, core) in enumerate(zip(folders, cores, strict=True))
    ]
    codes = [part.wait() for part in parts]
    for folder in folders:
        print((folder / "pytest.log").read_text(errors="replace"))
    return int(not _summarise(folders) or any(codes))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
