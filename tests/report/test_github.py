"""The job summary and the annotations, and that captured text commands nothing."""

import json
import re
from xml.etree import ElementTree

import cmarkgfm
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.limits import skip_if, wine_lacks
from tiercel.core.text import printable
from tiercel.core.verdicts import Check, LayerResult, Origin, Report, Verdict
from tiercel.report import github
from tiercel.report.terminal import without_workflow_commands

HOSTILE = "x\n::stop-commands::x\r::add-mask::e\n\u00a0 ::error::a\nsee ##[error]b %0A\n\n</pre><h1>@team ```"
MARKDOWN = "**a** | b |\n---|---\n\n![x](http://a.test/x) www.a.test ~~c~~ [^1] &lt; <img src=x>\n- [ ] d"


def rendered(markdown):
    """The page that GitHub's own renderer makes. Read as XML, so that an element left open is an error."""
    html = cmarkgfm.github_flavored_markdown_to_html(markdown, cmarkgfm.Options.CMARK_OPT_UNSAFE)
    return ElementTree.fromstring(f"<main>{html}</main>")


def texts(page, path):
    return ["".join(element.itertext()) for element in page.findall(path)]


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

    def run(*checks, name="unit", origin=None):
        github.publish(Report((LayerResult.of(name, checks, notes=(name,)),), origin=origin), project.root)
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
    if "ROOT" in message:
        skip_if(wine_lacks("symbolic links"))
        (project.outside / "link").symlink_to(project.root)
    (line,), _ = publish(Check(id, Verdict.FAILED, message.replace("ROOT", str(project.outside / "link"))))
    assert line.startswith(f"::error {place}title=")


@pytest.mark.parametrize(
    "text", [HOSTILE, MARKDOWN, "a\r\n\r\n# b\x0c\u2028\n    c", "</details></table><!--"]
)
def test_captured_text_stays_text_in_the_rendered_summary(publish, text):
    origin = Origin(text, 0, text, False, text, (text,))
    check = Check(text, Verdict.FAILED, text)
    _, plain = publish(
        Check("t", Verdict.FAILED, "m"), name="n", origin=Origin("c", 0, "c", False, "p", ("l",))
    )
    _, both = publish(check, name=text, origin=origin)
    expected, page = rendered(plain), rendered(both.removeprefix(plain))
    assert [one.tag for one in page.iter()] == [one.tag for one in expected.iter()]
    assert texts(page, "details/pre") == [printable(text)]
    # GitHub makes links of mentions and addresses everywhere but in code.
    for element in (*page.iter("code"), *page.iter("pre")):
        element.text = ""
    assert not re.search("@|http|<|#", "".join(page.itertext()))


def test_an_annotation_keeps_its_percent_signs(publish):
    (line,), _ = publish(Check(HOSTILE, Verdict.FAILED, HOSTILE))
    assert "%250A" in line


def test_the_rendered_summary_of_a_partial_run_and_of_a_failed_one(project):
    project.config('[layer.lint]\nrun = "true"\n[layer.unit]\nrun = "echo boom; exit 1"')
    project.commit()
    summary = project.outside / "summary.md"
    env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(summary)}
    project.tiercel("run", "lint", env=env)
    project.tiercel("run", env=env)
    page = rendered(summary.read_text("utf-8"))
    assert [one.tag for one in page] == ["h2", "p", "ol", "table"] * 2 + ["details"]
    assert texts(page, "h2") == ["🟡 Tiercel: partial run passed", "❌ Tiercel: failed"]
    commit = project.run("git", "rev-parse", "HEAD").stdout[:10]
    assert texts(page, "p[1]/code") == ["tiercel run lint", commit, "clean"]
    assert re.fullmatch(r"Ran 1 of 2 layers.* UTCLayers: 1 passed, 1 not run", texts(page, "p")[0])
    assert texts(page, "ol[1]/li/pre") == ["Not run: unit.\n$ tiercel run"]
    assert texts(page, "table/tr/td[1]") == ["✅ passed", "not run", "✅ passed", "❌ failed"]
    assert texts(page, "details/pre") == ["exit 1\nboom"]


def test_limits(project, publish):
    many = [Check(f"t{number}", Verdict.FAILED, "&" * 9000) for number in range(500)]
    lines, _ = publish(*many)
    _, summary = publish(*many)
    assert len(lines) == 10
    assert len(summary.encode()) <= github.SUMMARY_LIMIT
    assert texts(rendered(summary), "*")[-1] == "More was left out. tiercel report has it all."


def test_a_summary_that_cannot_be_written_changes_no_verdict(project):
    project.config('[layer.unit]\nrun = "true"')
    env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(project.outside)}
    outcome = project.tiercel("run", "--json", env=env)
    assert (outcome.code, json.loads(outcome.stdout)["verdict"]) == (0, "passed")
    assert "job summary cannot be written" in outcome.stderr
