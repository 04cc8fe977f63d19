"""Every report names the tests that vanished or became skipped since the layer's last full run."""

import pytest

VANISHED = "1 test vanished since the last full run: b"
SKIPPED = "1 test became skipped since the last full run: c"


@pytest.fixture
def run(project):
    project.config("[layer.unit]\nrun = 'cat tests.tap'\nresults = 'tap'\ninputs = ['tests.tap']")

    def run(*lines, arguments=(), plan=None):
        project.write("tests.tap", "\n".join([f"1..{plan or len(lines)}", *lines, ""]))
        return project.tiercel("run", "unit", "--json", *arguments).layers["unit"]

    run("ok - a", "ok - b", "ok - c")
    return run


def test_every_report_names_them_and_passes(project, run):
    layer = run("ok - a", "ok - c # SKIP")
    assert (layer["verdict"], layer["vanished"], layer["newly_skipped"]) == ("passed", ["b"], ["c"])
    junit, summary, page = (project.outside / name for name in ("junit.xml", "summary.md", "page.html"))
    github = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(summary)}
    cached, verified = project.tiercel("run", "--junit", junit, env=github), project.tiercel("verify")
    assert (cached.code, verified.code, "cached" in cached.stdout) == (0, 0, True)
    for text in (cached.stdout, verified.stdout, junit.read_text("utf-8"), summary.read_text("utf-8")):
        assert (text.count(VANISHED), text.count(SKIPPED)) == (1, 1)
    assert project.tiercel("report", "--output", page).code == 0
    assert VANISHED in page.read_text("utf-8")


def test_the_next_full_run_starts_afresh(run):
    run("ok - a", "ok - c")
    assert run("ok - a", "ok - c", arguments=["--no-cache"])["notes"] == []


def test_a_cache_hit_from_before_a_test_was_added_says_that_it_vanished(run):
    run("ok - a", "ok - b", "ok - c", "ok - d")
    layer = run("ok - a", "ok - b", "ok - c")
    assert (layer["cached"], layer["vanished"]) == (True, ["d"])


@pytest.mark.parametrize(
    ("line", "options"),
    [("ok - a", {"arguments": ["--", "-u"]}), ("ok - a", {"plan": 3}), ("not ok - a", {})],
    ids=["arguments", "cut short", "failed"],
)
def test_a_run_that_may_be_partial_is_not_the_reference(run, line, options):
    run(line, **options)
    assert run("ok - a", "ok - c")["notes"] == [VANISHED]


def test_a_new_test_that_failed_and_was_deleted_is_named(run):
    run("ok - a", "ok - b", "ok - c", "not ok - d")
    assert run("ok - a", "ok - b", "ok - c", "ok - e")["vanished"] == ["d"]


def test_a_doctest_that_moved_has_not_vanished(run):
    run("ok - lib.rs - add (line 3)")
    assert run("ok - lib.rs - add (line 9)")["notes"] == []


@pytest.mark.parametrize(
    ("stored", "notes"),
    [('{"format":1,"ran":["a","b"],"skipped":[]}', [VANISHED]), ('{"format":1,"ra', []), ("\0\xff", [])],
    ids=["format 1", "cut", "garbage"],
)
def test_the_stored_roster(project, run, stored, notes):
    project.write(".tiercel/rosters/unit.json", stored)
    layer = run("ok - a")
    assert (layer["verdict"], layer["notes"]) == ("passed", notes)
