"""`tiercel flaky` on 2 million results, and what it costs to record them.

The history has 1,000 runs of 2,000 tests, in two runs on each set of inputs, with one failure in 200.
"""

import random
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from devtools.timing import row, show, side_by_side
from tiercel.core.verdicts import Check, LayerResult, Verdict
from tiercel.project.evidence import open_store
from tiercel.runner.history.store import History

if __name__ == "__main__":
    chance = random.Random(1)
    passing = [Check(f"tests/test_{n // 40}.py::test_{n}", Verdict.PASSED, seconds=0.01) for n in range(2000)]
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(History(open_store(Path(folder)).parent)) as history,
    ):
        began = time.perf_counter()
        for run in range(1000):
            checks = list(passing)
            for n in chance.sample(range(2000), 10):
                checks[n] = Check(passing[n].id, Verdict.FAILED, f"Error{'ABCDEFG'[n % 7]}: no row {run}")
            extra = {
                "inputs": str(run // 2),
                "changed": [f"src/{chance.randrange(300)}.py" for _ in range(3)],
            }
            history.add(LayerResult.of("unit", checks, started=1.8e9 + run, extra=extra), None)
        row("Recording a run of 2,000 tests", show((time.perf_counter() - began) / 1000), "", "")
        argv = [Path(sys.executable).with_name("tiercel"), "flaky", "--json"]
        assert subprocess.run(argv, cwd=folder, capture_output=True).stdout.count(b"flip_rate") > 1900
        (taken,) = side_by_side(
            {"flaky": lambda: subprocess.run(argv, cwd=folder, capture_output=True)}, 5
        ).values()
        row("`tiercel flaky` on 2 million results", show(taken), "", "", "under 1 s", taken < 1)
