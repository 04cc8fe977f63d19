"""The HTML report with 20,000 checks: how long it takes to write, and to become usable.

The project has 20 runs of four layers of 5,000 tests in its history. One test in 50 fails with a message of
2 KB and has four evidence files of its own, a screenshot of 50 KB among them, which fills the report's room
for evidence almost to its limit. Writing is the whole `tiercel report` command. Usable is from the start of
the navigation, in a running Chromium, until a search has been answered and painted; evidence may still be
loading then, so the time until that check's screenshot shows is given too. All are medians.
"""

import io
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from msgspec import structs
from PIL import Image

from devtools.timing import row, show, side_by_side
from tiercel import expect
from tiercel.config import Config
from tiercel.core.verdicts import Check, LayerResult, Report, Verdict
from tiercel.project.evidence import Evidence, new_run_folder
from tiercel.report import json_report
from tiercel.runner.history.store import History
from tiercel.services.group import ServiceGroup
from tiercel.ui.driver import Driver

ROUNDS = 5
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def check(number, evidence, picture):
    name = f"tests/area_{number % 40}/test_feature_{number % 300}.py::test_behaviour[case-{number}]"
    if number % 50:
        return Check(name, Verdict.PASSED, seconds=number % 97 / 100)
    own = evidence.child(name)
    own.write_bytes("page.png", picture)
    own.write_text("console.txt", "[log] something happened\n" * 100)
    own.write_json("steps.json", [{"title": "click #save", "at": 0, "seconds": 0.1}] * 30)
    own.write_json("requests.json", [{"method": "GET", "url": "http://app.test/", "status": 200}] * 30)
    return Check(name, Verdict.FAILED, "E   assert <a> == <b>\n" * 100, evidence=tuple(own.files))


def prepare(root):
    (root / "tiercel.toml").touch()
    folder, picture = new_run_folder(root), io.BytesIO()
    Image.frombytes("L", (250, 200), random.Random(1).randbytes(50_000)).save(picture, "PNG")
    checks = [check(number, Evidence.at(folder), picture.getvalue()) for number in range(20_000)]
    layers = [
        LayerResult.of(f"layer{n}", checks[n * 5000 : (n + 1) * 5000], started=time.time(), seconds=60.0)
        for n in range(4)
    ]
    json_report.save(Report(tuple(layers)), folder)
    with closing(History(root)) as history:
        for age in reversed(range(20)):
            for layer in layers:
                history.add(structs.replace(layer, started=layer.started - age * 3600), f"run{age}")
    return folder / "report.html"


def main():
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        page = prepare(root)

        def write():
            command = [Path(sys.executable).with_name("tiercel"), "report"]
            subprocess.run(command, cwd=root, check=True, capture_output=True)

        seconds = side_by_side({"write": write}, ROUNDS)["write"]
        cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) / (ROUNDS + 1)
        cost = f"{show(cpu)} of CPU, {page.stat().st_size / 1e6:.0f} MB"
        row("Write the report of 20,000 checks", show(seconds), "", cost, "under 2 s", seconds < 2)

        config, evidence = Config(root), Evidence.at(root / "evidence")
        with (
            closing(ServiceGroup(config, evidence)) as services,
            closing(Driver(config, config.ui, lambda: services)) as driver,
            driver.open(evidence) as ui,
        ):

            def visit():
                ui.goto("about:blank")
                began = time.perf_counter()
                ui.goto(page.as_uri(), wait_until="commit", timeout="60s")
                ui.find("[type=search]").fill("[case-19950]", timeout="60s")
                expect(ui.find(".check")).to_have_count(1, timeout="60s")
                ui.js(PAINTED)
                searched = time.perf_counter() - began
                ui.find(".check > summary").click(timeout="60s")
                expect(ui.find(".picture img")).to_be_visible(timeout="60s")
                return searched, time.perf_counter() - began

            searched, seen = map(statistics.median, zip(*(visit() for _ in range(ROUNDS)), strict=True))
        also = f"a screenshot open after {show(seen)}"
        row("Open it, and search", show(searched), "", also, "under 1 s", searched < 1)


if __name__ == "__main__":
    main()
