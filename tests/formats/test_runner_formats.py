"""What the first release stored still opens. The samples are frozen: never write them again."""

import shutil
from pathlib import Path

import pytest

from tiercel.core.verdicts import Check, Verdict
from tiercel.project.baseline import Baseline
from tiercel.project.shards import read_timings
from tiercel.report import json_report
from tiercel.runner.cache.receipts import Receipts

SAMPLES = Path(__file__).parent / "v1/runner"


@pytest.fixture
def stored(project):
    shutil.copy(SAMPLES / "config.toml", project.root / "tiercel.toml")
    project.write("test.sh", (SAMPLES / "test.sh").read_bytes())
    shutil.copytree(SAMPLES / "store", project.root / ".tiercel")
    return project


def test_the_history_opens_and_takes_more(stored):
    assert stored.tiercel("run", "unit", "--no-cache").code == 0
    flaky = stored.tiercel("flaky", "--json").checks
    assert [(name, one["flips"]) for name, one in flaky.items()] == [("减法", 1)]
    assert "in 4 runs" in stored.tiercel("flaky").text


@pytest.mark.parametrize(
    ("name", "runs"),
    [("history.db", "3 runs"), ("failures.jsonl", "1 run"), ("runs/0001/report.json", "2 runs")],
)
def test_each_record_of_runs_can_be_imported(project, name, runs):
    copy = shutil.copy(SAMPLES / "store" / name, project.outside)
    assert f"Imported {runs} " in project.tiercel("history", "import", copy).text


def test_a_receipt_opens(stored):
    receipt, files = Receipts(stored.root, "unit").latest()
    assert (receipt.run, receipt.result.verdict, list(files)) == ("0002", "passed", ["test.sh"])
    assert [check.id for check in receipt.result.checks] == ["adds", "减法"]
    assert list(Receipts(stored.root, "build").latest()[0].terms.outputs) == ["out.txt"]


def test_a_report_opens():
    report = json_report.read(SAMPLES / "store/runs/0001/report.json")
    verdicts = {check.id: check.verdict for check in report.layers[0].checks}
    assert (report.verdict, verdicts) == ("failed", {"adds": "passed", "减法": "failed"})


def test_a_baseline_opens():
    failures = [Check(name, Verdict.FAILED) for name in ("dry-run:orders cancel", "help:订单 #1", "new")]
    applied = Baseline(SAMPLES / "tiercel-baseline.txt", "cli shop").apply(failures)
    assert [check.advisory for check in applied] == [True, True, False]


def test_timings_open():
    assert read_timings(SAMPLES) == {"e2e/test_a.py::test_登录": 1.5}


def test_a_receipt_of_format_2_and_a_roster_open(project):
    shutil.copytree(SAMPLES.parents[1] / "v2/runner", project.root / ".tiercel")
    receipt, files = Receipts(project.root, "unit").latest()
    assert (receipt.result.verdict, list(files), receipt.terms.reads.variables) == (
        "passed",
        ["test.sh"],
        ("WHY",),
    )
    assert 'the program "sh"' in receipt.terms.basis.toolchain
    project.config("[layer.unit]\nrun = 'echo 1..1; echo ok 1 - other'\nresults = 'tap'")
    assert "adds" in project.tiercel("run", "--json").layers["unit"]["vanished"]
