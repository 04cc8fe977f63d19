"""The job summary and the annotations, and that captured text commands nothing."""

import json
import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiercel.core.verdicts import Check, LayerResult, Report, Verdict
from tiercel.report import github
from tiercel.report.terminal import without_workflow_commands

HOSTILE = "x\n::stop-commands::x\r::add-mask::e\n\u00a0 ::error::a\nsee ##[error]b %0A\n\n</pre><h1>@team ```"


def commands(text):
    """The lines that GitHub's runner would obey."""
    lines = re.split(r"\r\n?|\n", text)
    return [line for line in lines if line.lstrip().startswith("::") or "##[" in line]


@pytest.fixture
def publish(project, monkeypatch, capsys):
    summary = project.outside / "summary.md"
    monkeypatch.delenv("TIERCEL_EVIDENCE", raising=False)
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(project.root))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))

    def run(*checks):
        github.publish(Report((LayerResult.of("unit", checks),)), project.root)
        return capsys.readouterr().err.splitlines(), summary.read_text("utf-8")

    return run


def test_a_run_publishes_once_and_its_output_commands_nothing(project):
    project.write("api/test_a.py", f"def test_a():\n    print({HOSTILE!r})\n    assert 1 == 2\n")
    project.write("noise.txt", HOSTILE)
    project.config("""
        [layer.unit]
        pytest = "."
        cwd = "api"
        [layer.noise]
        run = "cat noise.txt; exit 1"
        advisory = true
        [layer.nested]
        run = "tiercel flaky --json || true"
    """)
    summary = project.outside / "summary.md"
    summary.write_text("earlier\n")
    env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(summary)}
    outcome = project.tiercel("run", "--json", "--verbose", env=env)
    assert "##[error]" in outcome.checks["test_a.py::test_a"]["message"]
    error, warning = commands(outcome.text)
    assert error.startswith("::error file=api/test_a.py,line=3,title=failed unit%3A test_a.py%3A%3Atest_a::")
    assert warning.startswith("::warning title=failed (advisory) noise::exit 1%0Ax%0A")
    assert "##[" not in error + warning
    assert summary.read_text("utf-8").startswith("earlier\n\n## ❌ Tiercel: failed\n")
    assert summary.read_text("utf-8").count("Tiercel: ") == 1

    summary.unlink()
    elsewhere = project.tiercel("run", "noise", env=env | {"GITHUB_ACTIONS": ""})
    assert ("::warning" in elsewhere.text, summary.exists()) == (False, False)


@given(st.text(":#[ \n\t\u00a0\u2003a"))
def test_no_text_is_left_a_command(text):
    assert commands(without_workflow_commands(text)) == []


def test_ordinary_text_is_left_alone():
    text = "store::crud\n  测试::a\n# [x]"
    assert without_workflow_commands(text) == text


@pytest.mark.parametrize(
    ("id", "message", "place"),
    [
        ("store::crud", "thread 'x' panicked at src/lib.rs:10:5:", "file=src/lib.rs,line=10,"),
        ("adds", "at node_modules/x.js:1:1\nat f (ROOT/a.js:7:3)", "file=a.js,line=7,"),
        ("t", 'File "ROOT/t.py", line 4, in f', "file=t.py,line=4,"),
        ("t.py::test", "a.js:1: first\nt.py:9: in test", "file=t.py,line=9,"),
        ("t.py::test", "no place", "file=t.py,"),
        ("t", "127.0.0.1:8080, gone.py:3 and ../outside/summary.md:1", ""),
    ],
)
def test_places(project, publish, id, message, place):
    for name in ("src/lib.rs", "a.js", "t.py", "node_modules/x.js"):
        project.write(name)
    (project.outside / "link").symlink_to(project.root)
    (line,), _ = publish(Check(id, Verdict.FAILED, message.replace("ROOT", str(project.outside / "link"))))
    assert line.startswith(f"::error {place}title=")


def test_captured_text_stays_text_in_the_summary(publish):
    (line,), summary = publish(Check(HOSTILE, Verdict.FAILED, HOSTILE))
    assert "%250A" in line
    tags, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.feed(summary)
    assert tags == {"ol", "li", "code", "pre", "table", "tr", "th", "td", "details", "summary"}
    # A line that starts with one of these is raw HTML to Markdown, as far as the next blank line.
    assert all(re.match("## |<ol>|<table>|<details>|$", one) for one in summary.split("\n"))


def test_limits(project, publish):
    many = [Check(f"t{number}", Verdict.FAILED, "&" * 9000) for number in range(500)]
    lines, _ = publish(*many)
    _, summary = publish(*many)
    assert len(lines) == 10
    assert len(summary.encode()) <= github.SUMMARY_LIMIT
    assert summary.endswith("`tiercel report` has it all.\n")


def test_a_summary_that_cannot_be_written_changes_no_verdict(project):
    project.config('[layer.unit]\nrun = "true"')
    env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(project.outside)}
    outcome = project.tiercel("run", "--json", env=env)
    assert (outcome.code, json.loads(outcome.stdout)["verdict"]) == (0, "passed")
    assert "job summary cannot be written" in outcome.stderr
