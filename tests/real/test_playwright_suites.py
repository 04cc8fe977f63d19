"""Other projects' Playwright suites run unedited, with the results that they have under Playwright."""

import pytest

from devtools.peers import Unavailable
from devtools.playwright_suites.comparison import Comparison, compare
from devtools.playwright_suites.running import Result, results_of, selection
from devtools.playwright_suites.suites import PROJECTS, SHINY, SUITES

PASSED, FAILED = Result("passed"), Result("failed", "AssertionError: no\nmore")


@pytest.mark.parametrize("name", SUITES)
def test_the_suite_has_the_results_that_it_has_under_playwright(name):
    try:
        comparison = compare(SUITES[name], selection(SUITES[name]))
    except Unavailable as error:
        pytest.skip(str(error))
    print(comparison.report())
    assert not comparison.problems()


def test_the_projects_together_must_have_300_tests():
    assert sum(suite.required_tests for suite in PROJECTS) >= 300


def passing(number):
    return {f"a.py::test_{n}": PASSED for n in range(number)}


@pytest.mark.parametrize(
    ("theirs", "ours", "problem"),
    [
        (passing(100), passing(95), None),
        (passing(100), passing(94), "94.0% of Playwright's passes hold"),
        (passing(100), {"a.py": FAILED}, "0.0% of Playwright's passes hold"),
        (passing(5), passing(5), "5 tests pass under Playwright"),
        (passing(101) | {"a.py::test_7": FAILED}, passing(101), "test_7 passes only under Tiercel"),
        (passing(100), passing(101), "test_100 passes only under Tiercel"),
    ],
)
def test_what_counts_as_falling_short(theirs, ours, problem):
    found = Comparison(SHINY, theirs, ours).problems()
    assert [problem in one for one in found] == ([True] if problem else [])


@pytest.mark.parametrize(
    ("phases", "outcome"),
    [
        ("setup:passed call:passed teardown:passed", "passed"),
        ("setup:passed call:passed teardown:failed", "failed"),
        ("setup:passed call:passed", "failed"),
        ("setup:skipped teardown:passed", "skipped"),
        ("setup:passed call:rerun setup:passed call:passed teardown:passed", "passed"),
    ],
)
def test_only_a_test_that_passed_in_every_phase_has_passed(phases, outcome):
    common = {"test": "a.py::test", "error": "", "seconds": 0, "missing_calls": []}
    reports = [common | dict(zip(("when", "outcome"), one.split(":"), strict=True)) for one in phases.split()]
    assert results_of(reports)["a.py::test"].outcome == outcome
