import pytest

from tests.results.reading import messages, parse, verdicts
from tiercel.core.verdicts import Check, LayerResult, Report, Verdict
from tiercel.report import junit

DOCUMENT = """<?xml version="1.0" encoding="{}"?>
<testsuites><testsuite name="s">
<testcase classname="c" name="café" time="1.5"/>
<testcase classname="c" name="b"><failure message="no">a
b</failure><system-err>log</system-err></testcase>
</testsuite></testsuites>
"""
PLAIN = DOCUMENT.format("UTF-8")


def suite(cases, attributes=""):
    return parse("junit", f'<testsuite name="s" {attributes}>{cases}</testsuite>')


@pytest.mark.parametrize(
    "data",
    [
        PLAIN.encode(),
        PLAIN.encode("utf-8-sig"),
        PLAIN.replace("\n", "\r\n").encode(),
        DOCUMENT.format("UTF-16").encode("utf-16"),
        DOCUMENT.format("UTF-16").encode("utf-16-be"),
        DOCUMENT.format("ISO-8859-1").encode("latin-1"),
        DOCUMENT.format("GBK").encode("gbk"),
        f"\n> app@1.0.0 test\n> a < b <?xml ?><other/>\n{PLAIN}\nDone & <over".encode(),
        b"\xff\0\xfe" + PLAIN.encode(),
    ],
)
def test_reads_the_same_however_it_is_saved_or_surrounded(data):
    reading = parse("junit", data)
    assert (reading.found, reading.problem) == (True, "")
    assert reading.checks == [
        Check("c::café", Verdict.PASSED, seconds=1.5),
        Check("c::b", Verdict.FAILED, "no\na\nb\n--- stderr ---\nlog"),
    ]


def test_a_second_document_is_not_lost():
    reading = parse("junit", '<testsuites/>\n<testsuite><testcase name="a"><error/></testcase></testsuite>')
    assert verdicts(reading) == {"a": "failed"}


def test_cut_anywhere_it_has_a_problem():
    whole = PLAIN.strip().encode()
    for size in range(whole.index(b"<testsuite "), len(whole)):
        assert "cut short" in parse("junit", whole[:size]).problem
    assert verdicts(parse("junit", whole[: whole.index(b"<failure")])) == {"c::café": "passed"}


def test_no_results_differ_from_no_tests():
    assert not parse("junit", "").found
    assert not parse("junit", "<html>error</html>").found
    assert parse("junit", "<testsuites/>").found


@pytest.mark.parametrize(
    ("case", "verdict"),
    [
        ('<testcase name="a" status="run" result="completed"/>', "passed"),
        ('<testcase name="a" status="fail"/>', "failed"),
        ('<testcase name="a" status="notrun"/>', "skipped"),
        ('<testcase name="a" status="run" result="interrupted"/>', "unproven"),
        ('<testcase name="a" status="run" result="skipped"/>', "skipped"),
        ('<testcase name="a" status="passed"><failure/></testcase>', "failed"),
        ('<testcase name="a"><skipped/><error message="teardown"/></testcase>', "failed"),
        ('<testcase name="a"><skipped type="todo"/><failure/></testcase>', "skipped"),
        ('<testcase name="a"><failure/><rerunFailure/></testcase>', "failed"),
        ('<testcase name="a" time="NaN"><properties><error/></properties></testcase>', "passed"),
    ],
)
def test_verdicts(case, verdict):
    assert verdicts(suite(case)) == {"a": verdict}


def test_a_pass_on_a_retry_is_flaky():
    reading = suite(
        '<testcase name="a"><flakyFailure><system-out>x</system-out></flakyFailure></testcase>',
        'failures="1"',
    )
    attempts = ({"message": "x", "evidence": (), "seconds": 0.0},)
    assert reading.checks == [Check("a", Verdict.PASSED, extra={"flaky": True, "failed_attempts": attempts})]


def test_failures_outside_any_case_are_checks():
    assert messages(suite('<testcase name="a"/><error message="no database"/>'))["s"] == "no database"
    claimed = parse(
        "junit",
        '<testsuites errors="2"><testsuite name="s" errors="2"><testcase name="a"/></testsuite></testsuites>',
    )
    assert verdicts(claimed) == {"a": "passed", "s": "failed"}


def test_namesakes_are_told_apart_by_suite_and_then_by_number():
    case = '<testcase name="a"/>'
    reading = suite(f'<testsuite name="in">{case}{case}</testsuite>{case}<testcase name="in::a #2"/>')
    assert list(verdicts(reading)) == ["in::a", "in::a #3", "s::a", "in::a #2"]


def test_control_characters_do_not_spoil_the_document():
    reading = suite('<testcase name="a"><failure>\x1b[31mred&#x1B;[0m&#0;\0.</failure></testcase>')
    assert (messages(reading), reading.problem) == ({"a": "red  ."}, "")


@pytest.mark.parametrize("padding", [0, 5000])
def test_entities_are_never_expanded(padding):
    prolog = f'<!DOCTYPE x [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">{" " * padding}]>'
    reading = parse("junit", f'{prolog}<testsuite><testcase name="&b;"/></testsuite>')
    assert not reading.checks
    assert "entit" in reading.problem


def test_deep_nesting_is_refused():
    assert "nested deeper" in parse("junit", "<testsuite>" * 1000).problem


def test_reads_our_own_junit(tmp_path):
    checks = [Check("a", Verdict.PASSED), Check("b", Verdict.FAILED, "no")]
    junit.write(Report((LayerResult.of("unit", checks),)), tmp_path / "r.xml")
    assert verdicts(parse("junit", (tmp_path / "r.xml").read_bytes())) == {
        "unit::a": "passed",
        "unit::b": "failed",
    }


def test_real_pytest(project):
    project.write(
        "test_x.py",
        """
        import pytest
        @pytest.fixture
        def broken(): raise OSError("no disk")
        def test_fails(): assert 1 == 2
        def test_errs(broken): pass
        def test_skips(): pytest.skip("not today")
        @pytest.mark.xfail
        def test_known(): assert False
        @pytest.mark.parametrize("text", ["<&>"])
        def test_passes(text): pass
        """,
    )
    project.pytest("--junitxml=r.xml")
    reading = parse("junit", (project.root / "r.xml").read_bytes())
    assert list(verdicts(reading).values()) == ["failed", "failed", "skipped", "skipped", "passed"]
    assert "assert 1 == 2" in messages(reading)["test_x::test_fails"]
    assert "no disk" in messages(reading)["test_x::test_errs"]
    assert "not today" in messages(reading)["test_x::test_skips"]
    assert "test_x::test_passes[<&>]" in messages(reading)
