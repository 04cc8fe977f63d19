import re

import pytest

from tests.limits import needs_program
from tests.results.reading import counts, messages, parse, verdicts

NODE = """
import { after, describe, it, test } from "node:test";
describe("suite", () => {
  it("passes # with a hash", () => { console.log("not ok 9 - printed\\n1..7") });
  it("fails", () => { throw new Error("boom\\nok 3 - inside\\n...") });
  it.skip("skips", () => {});
  it.todo("later");
});
describe("hooked", () => { after(() => { throw new Error("hook") }); it("passes", () => {}) });
test("parent", async (t) => { await t.test("child", () => {}) });
"""
PERL = """
use Test::More;
ok 1, "first";
is 1, 2, "sum";
subtest inner => sub { plan tests => 2; ok 1; ok 1, "named" };
TODO: { local $TODO = "soon"; subtest known => sub { ok 0, "part"; done_testing } }
SKIP: { skip "no network", 1 }
done_testing;
"""


@needs_program("node")
@pytest.mark.parametrize("format", ["tap", "junit"])
def test_real_node(project, format):
    project.write("a.test.mjs", NODE)
    output = project.run("node", "--test", f"--test-reporter={format}").stdout
    reading = parse(format, output.encode())
    assert not reading.problem
    assert counts(reading)["skipped"] == 2
    assert any("boom" in check.message and check.id.endswith("::fails") for check in reading.checks)
    if format == "tap":
        assert counts(reading)["passed"] == int(re.search(r"^# pass (\d+)", output, re.MULTILINE)[1])
        assert verdicts(reading) == {
            "suite::passes # with a hash": "passed",
            "suite::fails": "failed",
            "suite::skips": "skipped",
            "suite::later": "skipped",
            "hooked::passes": "passed",
            "hooked": "failed",
            "parent::child": "passed",
            "parent": "passed",
        }


@needs_program("prove")
def test_real_perl(project):
    project.write("t/a.t", PERL)
    project.write("t/b.t", 'use Test::More tests => 1; ok 1, "second file";')
    reading = parse("tap", project.run("sh", "-c", "perl t/a.t 2>&1").stdout.encode())
    assert not reading.problem
    assert verdicts(reading) == {
        "first": "passed",
        "sum": "failed",
        "inner::test 1": "passed",
        "inner::named": "passed",
        "inner": "passed",
        "known::part": "skipped",
        "known": "skipped",
        "test 5": "skipped",
    }
    assert "expected: '2'" in messages(reading)["sum"]
    both = parse("tap", project.run("prove", "-v").stdout.encode())
    assert (verdicts(both), both.problem) == (verdicts(reading) | {"second file": "passed"}, "")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("1..2\nok 1\n", "plan is 2 tests, but 1 ran"),
        ("1..1\nok 1\nok 2\n", "plan is 1 test, but 2 ran"),
        ("ok 1\n", "no plan"),
        ("1..2\nok 1\nok 1\n", "test 1 twice"),
        ("1..2\nok 1\nok 3\n", "outside the plan"),
        ("1..2\nok 0\nok 1\n", "outside the plan"),
        ("1..1\nok 1\nBail out! no database\n", "no database"),
        ("1..1\n    1..2\n    ok 1\nok 1\n", "plan is 2 tests"),
        ("1..1\nok 1\n    ok 1\n", "no plan"),
        ("TAP version 13\nok 1\nTAP version 13\n1..1\nok 1\n", "no plan"),
    ],
)
def test_incomplete_results(text, problem):
    reading = parse("tap", text)
    assert problem in reading.problem
    assert reading.checks


def test_directives():
    reading = parse(
        "tap", "1..4\r\nok - a # skip why\r\nnot ok b # TODO\r\nnot ok c # SKIP\r\nok d \\# SKIP\r\n"
    )
    assert verdicts(reading) == {"a": "skipped", "b": "skipped", "c": "failed", "d # SKIP": "passed"}


def test_only_the_first_hash_can_excuse_a_failure():
    assert verdicts(parse("tap", "1..1\nnot ok 1 - a # b # todo\n")) == {"a # b # todo": "failed"}


@needs_program("prove")
def test_a_file_that_prove_could_not_compile(project):
    project.write("t/a.t", "use Absent;")
    project.write("t/b.t", "use Test::More tests => 1; ok 1;")
    assert "Result: FAIL" in parse("tap", project.run("prove", "-v").stdout.encode()).problem


def test_noise_before_the_version_line_is_no_test():
    reading = parse("tap", "ok so far\nTAP version 13\n1..1\nok 1 - a\n")
    assert (verdicts(reading), reading.problem) == ({"a": "passed"}, "")


def test_subtests_in_braces():
    reading = parse("tap", "1..1\nok 1 - file # time=2ms {\n    1..1\n    ok 1 - a # time=1ms\n}\n")
    assert (verdicts(reading), reading.problem) == ({"file::a": "passed"}, "")


def test_a_yaml_block_that_never_ends_hides_no_test():
    reading = parse("tap", "1..2\nok 1\n  ---\n  a: 1\nnot ok 2\n")
    assert verdicts(reading) == {"test 1": "passed", "test 2": "failed"}


def test_no_results_differ_from_no_tests():
    assert not parse("tap", "okay then\nsh: tape: not found\n").found
    reading = parse("tap", "1..0 # SKIP no display\n")
    assert (reading.found, reading.checks, reading.problem) == (True, [], "")
