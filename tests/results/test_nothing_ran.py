"""Results that look like passes, or like skips by choice, and are neither."""

import json

import pytest

from tests.results.reading import parse, verdicts


def go_events(**endings):
    tests = [(name.replace("_", "/"), ending) for name, ending in endings.items()]
    events = [{"Action": ending, "Package": "p", "Test": name} for name, ending in tests]
    return "\n".join(map(json.dumps, [*events, {"Action": "pass", "Package": "p"}]))


@pytest.mark.parametrize(("other", "parent"), [("skip", "skipped"), ("pass", "passed")])
def test_a_go_parent_passes_only_with_a_subtest_that_ran(other, parent):
    events = go_events(TestA_x_deep="skip", TestA_x="pass", TestA_y=other, TestA="pass", TestAB="pass")
    found = verdicts(parse("go", events))
    assert (found["TestA/x"], found["TestA"], found["TestAB"]) == ("skipped", parent, "passed")


def test_a_go_parent_in_junit():
    cases = "<testcase name='TestA'/><testcase name='TestA/x'><skipped/></testcase>"
    assert set(verdicts(parse("junit", f"<testsuite>{cases}</testsuite>")).values()) == {"skipped"}


@pytest.mark.parametrize(
    ("inside", "parent"),
    [
        ("ok 1 # SKIP\n    1..1", "skipped"),
        ("1..0", "skipped"),
        ("ok 1 # SKIP\n    ok 2\n    1..2", "passed"),
    ],
)
def test_a_tap_parent_passes_only_with_a_subtest_that_ran(inside, parent):
    assert verdicts(parse("tap", f"1..1\n    {inside}\nok 1 - store\n"))["store"] == parent


@pytest.mark.parametrize("line", ["ok 1 - a #  SKIP no database", "ok 1 - a #\tskip", "not ok 1 - a # TODOs"])
def test_tap_directives_as_version_14_spells_them(line):
    assert verdicts(parse("tap", f"1..1\n{line}\n")) == {"a": "skipped"}


@pytest.mark.parametrize(
    "prolog",
    ["<!-- one <testsuite> per <testcase> -->", "<!-- <testsuite> --><!-- </testsuite> -->", "<!-- log"],
)
def test_a_comment_before_the_root_is_no_part_of_the_results(prolog):
    reading = parse("junit", f"{prolog}\n<testsuite><testcase name='a'/></testsuite>")
    assert (verdicts(reading), reading.problem) == ({"a": "passed"}, "")


@pytest.mark.parametrize(
    ("why", "verdict"), [("Unable to find executable", "unproven"), ("SKIP_RETURN_CODE=77", "skipped")]
)
def test_a_test_that_ctest_could_not_run_is_not_skipped(why, verdict):
    case = f"<testcase name='a' status='notrun'><skipped message='{why}'/></testcase>"
    assert verdicts(parse("junit", f"<testsuite>{case}</testsuite>")) == {"a": verdict}
