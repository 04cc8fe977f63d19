import json

import pytest

from tests.results.reading import messages, parse, verdicts
from tiercel.core.verdicts import Check, LayerResult, Report, Verdict
from tiercel.report.json_report import pieces
from tiercel.runner.results import read

GOOD = Check("a", Verdict.PASSED, evidence=("x.png",), seconds=1.5, gates=("live",), extra={"big": 10**30})
BAD = Check("b", Verdict.FAILED, "lost 项目")


def report(*layers, doubts=()):
    return "".join(pieces(Report(layers, doubts)))


@pytest.mark.parametrize(
    "dress",
    [
        lambda text: text,
        lambda text: f'> banner {{\n{{"format": "log"}}\n{{"verdict": oops\n{text}done }}',
        lambda text: json.dumps(json.loads(text), sort_keys=True, indent=2).replace("\n", "\r\n"),
        lambda text: json.dumps({"tool": "mine", **json.loads(text)}, ensure_ascii=False),
    ],
)
def test_a_report_comes_back_as_it_was(dress):
    reading = parse("tiercel", dress(report(LayerResult.of("cli", [GOOD, BAD]))).encode())
    assert (reading.checks, reading.problem) == ([GOOD, BAD], "")
    assert (reading.verdict, reading.reason) == ("failed", "1 of 2 failed")


def test_several_layers():
    layers = (
        LayerResult.of("unit", [GOOD]),
        LayerResult.of("looks", [BAD], advisory=True),
        LayerResult("lint", Verdict.PASSED),
        LayerResult("e2e", Verdict.UNPROVEN, "stale binary", (GOOD,)),
    )
    reading = parse("tiercel", report(*layers))
    assert verdicts(reading) == {
        "unit::a": "passed",
        "looks::b": "failed",
        "lint": "passed",
        "e2e::a": "passed",
        "e2e": "unproven",
    }
    assert [check.id for check in reading.checks if check.advisory] == ["looks::b"]
    assert (reading.verdict, reading.reason) == ("unproven", "e2e: stale binary")


def test_a_doubt_is_kept():
    reading = parse("tiercel", report(doubts=("no browser",)))
    assert (reading.found, reading.verdict, reading.reason) == (True, "unproven", "no browser")


def test_a_later_report_that_fails_is_not_lost():
    reading = parse("tiercel", report(LayerResult.of("x", [GOOD])) + report(LayerResult.of("y", [BAD])))
    assert (reading.verdict, list(verdicts(reading))) == ("failed", ["x::a", "y::b"])


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (report(LayerResult("x", Verdict.PASSED, checks=(BAD,))), "but a check failed"),
        ('{"format": 1, "verdict": "passed", "layers": []}', "no check ran"),
        ('{"format": 2, "verdict": "passed", "layers": []}', "format 2"),
        ('{"format": 1, "verdict": "fine", "layers": []}', "fine"),
        ('{"format": 1, "verdict": "passed", "layers": [{"checks": [3]}]}', "not an object"),
        ('{"format": 1, "x": ' + "[" * 100_000, "nested"),
    ],
    ids=range(6),
)
def test_reports_that_cannot_be_believed(text, problem):
    assert problem in parse("tiercel", text).problem


def test_cut_anywhere_it_has_a_problem():
    text = report(LayerResult.of("cli", [GOOD])).strip()
    for size in range(len('{"format": 1'), len(text)):
        reading = parse("tiercel", text[:size])
        assert reading.problem
        assert reading.verdict is None


def test_jest():
    tests = [
        {"fullName": "adds", "status": "passed", "invocations": 2},
        {"fullName": "fails", "status": "failed", "failureMessages": ["boom"]},
        {"fullName": "later", "status": "todo", "duration": None},
    ]
    files = [
        {"assertionResults": tests, "name": "/p/a.test.js", "status": "failed", "message": "boom"},
        {"assertionResults": [], "name": "/p/b.test.js", "status": "failed", "message": "SyntaxError"},
    ]
    text = json.dumps({"numFailedTestSuites": 2, "testResults": files})
    reading = parse("jest", f"> jest\n{text}")
    assert messages(reading) == {"adds": "", "fails": "boom", "later": "todo", "b.test.js": "SyntaxError"}
    assert list(verdicts(reading).values()) == ["passed", "failed", "skipped", "failed"]
    assert reading.checks[0].extra == {"flaky": True}
    assert "cut short" in parse("jest", text[:-30]).problem


def test_jests_coverage_may_be_larger_than_any_one_value():
    coverage = {f"/p/{number}.js": {"source": "x" * 10**6} for number in range(20)}
    files = [{"assertionResults": [{"fullName": "adds", "status": "passed"}]}]
    text = json.dumps({"numFailedTestSuites": 0, "testResults": files, "coverageMap": coverage})
    reading = read("jest", [text.encode()])
    assert (verdicts(reading), reading.problem) == ({"adds": "passed"}, "")


def test_fields_that_no_report_could_hold():
    text = report(LayerResult.of("cli", [GOOD]))
    assert parse("tiercel", text.replace(str(10**30), "1e999")).checks[0].extra == {"big": None}
    assert "limit of 200 levels" in parse("tiercel", text.replace(str(10**30), "[" * 600 + "]" * 600)).problem
