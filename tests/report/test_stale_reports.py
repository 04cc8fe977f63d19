"""An earlier run's report never stands for a later run, and no output replaces another kind of file."""

import stat
import subprocess

import pytest

from devtools.reference import parsers
from tests.limits import WINDOWS, windows_lacks
from tiercel import eventually
from tiercel.commands.main import main
from tiercel.core.errors import Unproven
from tiercel.mcp.reports import explain

GREEN = '<testsuites><testsuite tests="1"><testcase name="old"/></testsuite></testsuites>'
WITH_JUNIT = [parser.prog for parser in parsers() if "--junit" in parser._option_string_actions]


def kill_in_mid_run(project, *arguments):
    project.write("slow.sh", 'echo > "$OUTSIDE/started"; exec tail -f /dev/null')
    with project.start("tiercel", *arguments, stdout=subprocess.DEVNULL) as process:
        eventually((project.outside / "started").exists, timeout=60)
        process.kill()


@pytest.fixture
def passed_once(project):
    project.config('layer.slow = { run = "sh slow.sh", inputs = ["slow.sh"] }')
    project.write("slow.sh", "true")
    assert project.tiercel("run", "--junit", "junit.xml").code == 0


@pytest.mark.usefixtures("passed_once")
def test_nothing_takes_the_run_before_a_killed_one_for_the_latest(project):
    assert project.tiercel("report", "-o", "page.html").code == 0
    kill_in_mid_run(project, "run", "--junit", "junit.xml")
    junit = (project.root / "junit.xml").read_text()
    assert ('errors="1"' in junit, "was killed" in junit) == (True, True)
    assert project.tiercel("report", "-o", "page.html").code == 3
    assert "Run 2 was killed" in (project.root / "page.html").read_text("utf-8")
    with pytest.raises(Unproven, match="Run 2 was killed"):
        explain(project.root, None)


@pytest.mark.usefixtures("passed_once")
def test_failed_runs_what_a_killed_run_did_not_finish(project):
    kill_in_mid_run(project, "run")
    project.write("slow.sh", "exit 1")
    assert project.tiercel("run", "--failed", "--json").layers["slow"]["verdict"] == "failed"


@pytest.mark.parametrize("command", [*WITH_JUNIT, "tiercel rnu"])
def test_wrong_arguments_leave_no_old_junit_file(project, command):
    junit = project.write("junit.xml", GREEN)
    assert project.tiercel(*command.split()[1:], "--no-such-option", "--junit=junit.xml").code == 4
    assert 'errors="1"' in junit.read_text()


def test_help_leaves_the_junit_file(tmp_path):
    (junit := tmp_path / "junit.xml").write_text(GREEN)
    with pytest.raises(SystemExit):
        main(["run", "--junit", str(junit), "--help"])
    assert junit.read_text() == GREEN


@pytest.mark.parametrize(
    ("line", "name", "text"),
    [
        ("merge --junit one.json two.json", "one.json", '{"format": 1}'),
        ("run --junit tiercel.toml", "tiercel.toml", 'layer.a.run = "true"'),
        ("run --junit pom.xml", "pom.xml", '<?xml version="1.0"?>\n<project>\n  <name/></project>'),
        ("history import --junit ci.xml", "ci.xml", GREEN),
        ("cli watch --stdin in.xml --junit ./in.xml -- cat", "in.xml", GREEN),
        ("report -o run.json", "run.json", "{}"),
        ("report run.html -o run.html", "run.html", "{}"),
        ("bridge -o package.json", "package.json", "{}"),
        ("screenshot app tiercel.toml", "tiercel.toml", "# mine"),
    ],
)
def test_an_output_replaces_no_input(project, line, name, text):
    path = project.write(name, text)
    assert (project.tiercel(*line.split()).code, path.read_text()) == (4, text)


@windows_lacks("/dev/stdout")
def test_junit_may_be_stdout(project):
    project.config('layer.a.run = "true"')
    assert project.tiercel("run", "--junit", "/dev/stdout").stdout.count("<testsuites") == 1


def test_init_force_keeps_every_earlier_config(project):
    project.write("go.mod", "module shop")
    for text in ("# first", "# second"):
        project.config(text).chmod(0o600)
        assert "Saved the old tiercel.toml" in project.tiercel("init", "--force").stdout
    assert project.tiercel("init", "--force").code == 0
    backups = sorted(project.root.glob("tiercel.toml.*"))
    assert [path.read_text() for path in backups] == ["# first", "# second"]
    modes = {stat.S_IMODE(path.stat().st_mode) for path in project.root.glob("tiercel.toml*")}
    assert modes == {0o666 if WINDOWS else 0o600}
