import json
import socket

import pytest

from tests.results.reading import parse, verdicts
from tiercel.core.fields import BLOCKED_BY, FAILED_ATTEMPTS, FLAKY

PASSES, FAILS = (
    {"status": "passed"},
    {"status": "failed", "errors": ["\x1b[31mno\x1b[39m"], "files": ["a.png"]},
)
SKIPS, UNREACHED = {"status": "skipped", "expected": "skipped", "note": "no db"}, {"status": "skipped"}


def run(*tests, end="passed", arguments=(), errors=(), **fields):
    events = [{"event": "start", "arguments": arguments}]
    for number, attempts in enumerate(tests):
        names = {"file": "a.spec.ts", "title": f"t{number}", "project": "web", "place": "e2e/a.spec.ts:3"}
        events += [{"event": "test", "number": number, **names, **(fields if not number else {})}]
        events += [{"event": "attempt", "number": number, **one} for one in attempts]
    events += [{"event": "error", "message": one} for one in errors]
    events += [{"event": "end", "status": end}] if end else []
    return parse("playwright", "\n".join(json.dumps({"run": "r", **one}) for one in events))


@pytest.mark.parametrize(
    ("attempts", "verdict", "message"),
    [
        ([PASSES], "passed", ""),
        ([FAILS], "failed", "no\nThe test is at e2e/a.spec.ts:3."),
        ([PASSES | {"stdout": "A snapshot doesn't exist at a, writing actual."}], "unproven", "A snapshot"),
        ([SKIPS], "skipped", "no db"),
        ([FAILS, SKIPS], "failed", "no"),
        ([FAILS, {"status": "interrupted"}], "failed", "no"),
        ([{"status": "interrupted"}], "unproven", "It was interrupted"),
        ([FAILS | {"expected": "failed", "note": "fail"}], "skipped", "expected to fail"),
        ([PASSES | {"expected": "failed"}], "failed", "It was expected to fail, but passed"),
        ([{"status": "timedOut", "expected": "failed", "errors": ["late"]}], "failed", "late"),
        ([UNREACHED], "unproven", "t0 did not run"),
        ([], "unproven", "t0 did not run"),
        ([UNREACHED, PASSES], "passed", ""),
    ],
)
def test_a_tests_verdict(attempts, verdict, message):
    [check] = run(attempts).checks
    assert (check.id, check.verdict, FLAKY.of(check)) == ("a.spec.ts::t0[web]", verdict, None)
    assert check.message.startswith(message)


def test_a_pass_on_a_retry_keeps_its_failed_attempt():
    [check] = run([FAILS, PASSES]).checks
    [attempt] = FAILED_ATTEMPTS.of(check)
    assert (check.verdict, FLAKY.of(check), check.evidence) == ("passed", True, ("a.png",))
    assert (attempt.message[:2], attempt.evidence) == ("no", ("a.png",))


def test_a_test_that_a_failure_kept_from_running_names_it():
    reading = run([FAILS], [UNREACHED], end="failed")
    assert (BLOCKED_BY.of(reading.checks[1]), reading.stopped) == (
        "a.spec.ts::t0[web]",
        "a.spec.ts::t1[web] did not run",
    )


@pytest.mark.parametrize("end", ["", "interrupted", "timedout", "failed"])
def test_a_run_that_did_not_end_well_has_a_problem(end):
    assert run([PASSES], end=end).problem


def test_an_error_outside_tests_fails_but_finding_none_does_not():
    assert verdicts(run(errors=["Error: no database"], end="failed")) == {"(outside tests)": "failed"}
    assert verdicts(run(errors=["Error: No tests found"], end="failed")) == {}


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"arguments": ["--last-failed"]}, "--last-failed"),
        ({"arguments": ["--only-changed=main"]}, "--only-changed"),
        ({"arguments": ["-u"]}, "--update-snapshots"),
        ({"arguments": ["--update-snapshots=missing"]}, "--update-snapshots"),
        ({"arguments": ["--update-snapshots", "none", "--shard=1/2", "--grep", "a"]}, ""),
        ({"isFocused": True}, ".only"),
        ({"isSetup": True}, "only"),
    ],
)
def test_what_proves_less_than_the_layer_means(options, said):
    assert run([PASSES], [SKIPS], **options).narrowed.partition(" ")[0].partition("=")[0] == said


@pytest.mark.parametrize(
    "text",
    [
        '{"event": "start", "run": "r"}\n{"ev',
        "[]",
        '{"event": "attempt", "run": "r", "number": 1, "status": ""}',
    ],
)
def test_malformed_events_have_a_problem(text):
    assert parse("playwright", text).problem


@pytest.mark.parametrize(
    ("root", "file", "host", "wanted"),
    [
        ('id="" name=""', "a.spec.ts", "Mobile Safari", "a.spec.ts::t[Mobile Safari]"),
        ('id="7" name="nightly"', "a.spec.ts", "api", "a.spec.ts::t[api]"),
        ("", "a.spec.ts", "phone", "a.spec.ts::t[phone]"),
        ('id="" name=""', "a.spec.ts", "", "a.spec.ts::t"),
        ('name="vitest tests"', "a.spec.ts", "ci-7", "a.spec.ts::t"),
        ("", "a.spec.ts", socket.gethostname(), "a.spec.ts::t"),
        ("", "com.shop.CartTest", "ci-7", "com.shop.CartTest::t"),
    ],
)
def test_in_junit_a_project_joins_the_id_and_a_machine_does_not(root, file, host, wanted):
    suite = f'<testsuite name="{file}" hostname="{host}"><testcase classname="{file}" name="t"/></testsuite>'
    assert list(verdicts(parse("junit", f"<testsuites {root}>{suite}</testsuites>"))) == [wanted]


def test_junit_attachments_are_found_in_the_middle_of_a_long_output():
    noise = "line\n" * 60_000
    [check] = parse(
        "junit",
        '<testsuite><testcase name="t">'
        '<properties><property name="playwright_trace" value="t.zip"/></properties>'
        f"<failure/><system-out>{noise}[[ATTACHMENT|a&amp;b.png]]\n{noise}[[ATTACHMENT|c[1].png]]</system-out>"
        "</testcase></testsuite>",
    ).checks
    assert (check.evidence, "ATTACHMENT" in check.message) == (("t.zip", "a&b.png", "c[1].png"), False)
