"""Every check stores its report as a run, and `tiercel report` shows the latest."""

import json
import os
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from PIL import Image

from devtools.reference import parsers
from tests.conftest import BIN
from tests.limits import WINDOWS, windows_lacks
from tests.sh_lines import in_shell
from tiercel.commands.storing import CHECKS
from tiercel.config.tables import Runs
from tiercel.core.verdicts import Report
from tiercel.core.waiting import eventually
from tiercel.project import evidence
from tiercel.report import json_report
from tiercel.report.stored import StoredRun

GREEN = "[layer.lint]\nrun = 'true'\ninputs = ['tiercel.toml']\n"
HINT = "For the details and the evidence, run: tiercel report"
FAILING = """
    import pytest
    from tiercel.plugin.project import record
    @pytest.mark.parametrize("n", range(2))
    def test_a(request, services, n):
        record(request.node).evidence.write_text("seen.txt", "the cause")
        assert n < 0
    def test_b(): pass
    """
KILL = getattr(signal, "SIGKILL", signal.SIGTERM)
DIFF = ("visual", "diff", "a.png")


@pytest.fixture
def green(project):
    project.config(GREEN)
    assert project.tiercel("run").code == 0
    return project


def latest(project):
    return json.loads(json_report.latest(project.root).read_text())


def runs(project):
    return sorted(path.name for path in project.root.glob(".tiercel/runs/*"))


def pictures(project):
    for name, colour in (("a", "white"), ("b", "black")):
        Image.new("RGB", (8, 8), colour).save(project.root / f"{name}.png")


def test_each_command_with_a_report_is_a_check_or_a_query():
    queries = {
        "verify",
        "status",
        "up",
        "doctor",
        "flaky",
        "heal",
        "evals rates",
        "visual unused",
        "llm serve",
    }
    reporting = {one.prog.partition(" ")[2] for one in parsers() if "--junit" in one.format_help()}
    reporting |= {"acp check", "acp smoke"}  # they get their options only when chosen
    assert reporting == CHECKS | queries


def test_a_failed_command_replaces_a_pass_and_queries_do_not_replace_it(green):
    pictures(green)
    green.write("test_a.py", FAILING)
    assert green.tiercel(*DIFF, "b.png").stdout.splitlines()[-2:] == [HINT, "Verdict: failed"]
    for query in ("verify", "flaky", "status", "heal", "visual unused", "run --help", "cli check -h", "rnu"):
        assert HINT not in green.tiercel(*query.split()).text
    for query in ("--collect-only", "--help"):
        assert green.pytest(query).code == 0
    shown = green.tiercel("report")
    assert shown.stdout == ".tiercel/runs/0002/report.html\n"
    assert shown.stderr.startswith("Showing run 2 (tiercel visual diff a.png b.png) of 20"), shown
    files = latest(green)["layers"][0]["checks"][0]["evidence"]
    assert files
    assert all(os.path.join("runs", "0002", "") in path for path in files)
    assert runs(green) == ["0001", "0002"]
    assert green.tiercel("run", "--json").layers["lint"]["cached"]


@pytest.mark.parametrize(("has_config", "options"), [(True, ""), (True, "-n2"), (False, ""), (False, "-n2")])
def test_plain_pytest_is_one_run_with_its_evidence(project, has_config, options):
    project.write("tiercel.toml" if has_config else "pytest.ini")
    project.write("test_a.py", FAILING)
    outcome = project.pytest(*options.split())
    assert HINT in outcome.stdout.splitlines(), outcome
    (layer,) = latest(project)["layers"]
    assert (layer["reason"], layer["partial"], runs(project)) == ("2 of 3 failed", False, ["0001"])
    files = [path for check in layer["checks"] for path in check["evidence"]]
    assert [os.path.join("runs", "0001", "") in path for path in files] == [True, True]
    assert not list(project.root.glob(".tiercel/runs/0001/.*"))


def test_tests_from_before_the_plugin_woke_are_in_the_report(project):
    project.write(
        "test_a.py", "def test_a(): 1 / 0\ndef test_b(request): request.getfixturevalue('services')"
    )
    project.pytest("test_a.py")
    (layer,) = latest(project)["layers"]
    assert layer["partial"]
    checks = layer["checks"]
    assert [(one["id"][-1], one["verdict"]) for one in checks] == [("a", "failed"), ("b", "passed")]


@pytest.mark.parametrize(("folder", "words"), [(".", ["--ignore=test_bad.py"]), ("sub", [])])
def test_a_pytest_that_leaves_a_file_out_is_partial(project, folder, words):
    for name in ("tiercel.toml", "pytest.ini"):
        project.write(name)
    project.write("test_bad.py", "def test_bad(): 1 / 0")
    project.write("sub/test_good.py", "def test_good(): pass")
    assert project.pytest(*words, cwd=project.root / folder).code == 0
    assert "passed, only part of pytest." in project.tiercel("report").stderr


def test_the_sleeping_plugin_stores_nothing(project):
    project.write("test_a.py", "def test_a(): assert False")
    for options in ((), ("--no-such-option",)):
        assert HINT not in project.pytest(*options).text
    assert not (project.root / ".tiercel").exists()


@pytest.mark.parametrize(
    ("file", "text", "verdict", "why"),
    [
        ("test_a.py", "import absent", "failed", "No module named 'absent'"),
        ("test_a.py", "def test_a(): pass\ndef test_b(): raise KeyboardInterrupt", "unproven", "interrupted"),
        (
            "test_a.py",
            "import pytest\ndef test_a(): pass\ndef test_b(): pytest.exit('no', 0)",
            "unproven",
            "no",
        ),
        ("test_a.py", "", "unproven", "no test ran"),
        ("conftest.py", "import absent", "unproven", "No module named 'absent'"),
        ("tiercel.toml", "[layr]", "unproven", "pytest could not start"),
    ],
)
def test_a_pytest_that_does_not_finish_is_no_pass(green, file, text, verdict, why):
    green.write(file, text)
    green.pytest()
    report = latest(green)
    assert (report["verdict"], why in json.dumps(report)) == (verdict, True), report


@pytest.mark.parametrize("words", ["run absent", "run --no-cach", "parity run", "merge absent.json"])
def test_a_command_that_cannot_run_is_the_latest(green, words):
    outcome = green.tiercel(*words.split())
    report = latest(green)
    assert (report["verdict"], report["reason"]) == ("unproven", outcome.stderr.strip())
    assert report["origin"]["command"] == f"tiercel {words}"


def stopped(project, argv, how):
    started = project.outside / "started"
    process = project.start(*argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    eventually(started.exists, timeout=60)
    process.send_signal(how)
    process.wait(60)
    started.unlink()


def test_a_killed_or_interrupted_command_leaves_no_pass_standing(green):
    argv = (BIN / "tiercel", "stress", "-n1", "--", "sh", "-c", 'touch "$OUTSIDE/started"; sleep 60')
    stopped(green, argv, KILL)
    shown = green.tiercel("report")
    assert (shown.code, "Run 2 was killed, or is still running: tiercel stress." in shown.stderr) == (3, True)
    if not WINDOWS:  # which cannot send Ctrl-C to one process
        stopped(green, argv, signal.SIGINT)
        assert latest(green)["reason"] == "Interrupted."


def test_a_killed_run_is_rerun_whatever_came_between(project):
    pictures(project)
    project.config("""[layer.a]\nrun = 'test -n "$QUICK" || { touch "$OUTSIDE/started"; sleep 60; }'""")
    stopped(project, (BIN / "tiercel", "run"), KILL)
    assert project.tiercel(*DIFF, "a.png").code == 0
    assert project.tiercel("run", "--failed", env={"QUICK": "1"}).code == 0


@pytest.mark.parametrize("outer", ["pytest", "tiercel run outer"])
def test_what_a_test_starts_does_not_hide_its_run(project, outer):
    pictures(project)
    project.config(f"{GREEN}[layer.outer]\npytest = 'test_outer.py'")
    project.write("inner.py", "def test_inner(): pass")
    project.write("other/tiercel.toml", GREEN)
    project.write(
        "test_outer.py",
        """
        import os, subprocess
        def test_outer():
            for line in ("tiercel visual diff a.png a.png", "pytest inner.py", "tiercel run lint",
                         "cd other && tiercel run && tiercel report"):
                subprocess.run(line, shell=True, check=True)
            assert subprocess.run("tiercel report", shell=True).returncode
            bare = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT", "TEMP") if name in os.environ}
            subprocess.run("tiercel run lint", shell=True, check=True, env=bare)
            assert False, "the outer failure"
        """,
    )
    assert project.run(*outer.split()).code == 1
    report = latest(project)
    assert report["origin"]["command"] == outer
    assert report["layers"][0]["checks"][0]["message"].startswith("AssertionError: the outer failure")
    assert runs(project) == ["0001", "0002", "0003"]  # "tiercel run" needs a folder for its receipts


def test_outside_a_project_only_a_failure_creates_the_store(project):
    pictures(project)
    assert (project.tiercel(*DIFF, "a.png").code, project.tiercel(*DIFF, "c.png").code) == (0, 4)
    assert not (project.root / ".tiercel").exists()
    for other, verdict in (("b.png", "failed"), ("a.png", "passed")):
        project.tiercel(*DIFF, other)
        assert f": {verdict}." in project.tiercel("report").stderr


def test_a_store_that_cannot_be_written_changes_no_verdict(project):
    pictures(project)
    project.config("")
    project.write(".tiercel", "a file, since root may write to any folder")
    project.write("test_a.py", FAILING.replace("n < 0", "n >= 0"))
    outcomes = [project.tiercel(*DIFF, "a.png"), project.tiercel(*DIFF, "b.png"), project.pytest()]
    assert [one.code for one in outcomes] == [0, 1, 0], outcomes
    for one in outcomes:
        assert ("The report is not stored in .tiercel" in one.text, HINT in one.text) == (True, False), one


def test_many_commands_prune_only_each_other(tmp_path, monkeypatch):
    monkeypatch.setattr(evidence, "MOST_RUNS", 3)
    monkeypatch.delenv(evidence.VARIABLE, raising=False)

    def run_of_layers():
        json_report.begin(folder := evidence.new_run_folder(tmp_path), ["a"])
        (folder / "log").write_bytes(bytes(200_000))
        json_report.save(Report(()), folder)
        evidence.prune(folder, Runs(max_megabytes=1))

    def command(size):
        run = StoredRun(tmp_path, "check", ["check"])
        evidence.Evidence.for_project(tmp_path).write_bytes("log", bytes(size))
        run.save(Report(()))
        run.close()

    (tmp_path / "tiercel.toml").write_text("runs.max_megabytes = 1")
    run_of_layers()
    for _ in range(5):
        command(10)
    assert sorted(json_report.kept(tmp_path)) == [1, 4, 5, 6]
    for _ in range(4):
        command(300_000)
    run_of_layers()
    assert sorted(json_report.kept(tmp_path)) == [1, 10, 11]


class TestOrigin:
    def test_a_partial_run_says_so_everywhere(self, project):
        project.config(f"{GREEN}[layer.unit]\nrun = 'false'\n[profile.quick]\nlayers = ['lint']")
        project.commit()
        commit = project.run("git", "rev-parse", "HEAD").stdout.strip()
        outcome = project.tiercel("run", "-p", "quick", "--junit", "out.xml")
        assert outcome.stdout.splitlines()[-1] == "Verdict: passed (1 of 2 layers)"
        origin = latest(project)["origin"]
        assert origin.pop("started") == pytest.approx((project.root / "out.xml").stat().st_mtime, abs=60)
        command = "tiercel run -p quick --junit out.xml"
        facts = {"command": command, "commit": commit, "profile": "quick"}
        assert origin == {**facts, "clean": True, "left_out": ["unit"]}
        properties = ElementTree.parse(project.root / "out.xml").iter("property")
        told = {one.get("name").removeprefix("tiercel."): one.get("value") for one in properties}
        assert told.items() >= {**facts, "clean": "true", "left_out": "unit"}.items()
        assert project.tiercel("report").stderr.endswith(": passed, 1 of 2 layers.\n")

    def test_a_cached_run_sees_any_change_but_its_own_output(self, green):
        green.write("other.txt", "1")
        green.commit()

        def is_clean():
            assert in_shell(green, "tiercel run --json > run.json").code == 0
            assert latest(green)["layers"][0]["cached"]
            return latest(green)["origin"]["clean"]

        green.write("__pycache__/a.pyc")
        assert is_clean() is True
        new = green.write("new.txt")
        assert is_clean() is False
        new.unlink()
        green.write("other.txt", "2")
        assert is_clean() is False

    def test_without_an_answer_from_git_nothing_is_claimed(self, green):
        assert (latest(green)["origin"]["commit"], latest(green)["origin"]["clean"]) == (None, None)
        green.write(".git/not-a-repository")
        assert green.tiercel("run", "--json").json["origin"]["clean"] is None

    @windows_lacks("#! lines")
    def test_a_git_that_hangs_does_not_outlive_a_kill(self, green):
        green.commit()
        (green.outside / "git").write_text('#!/bin/sh\ntouch "$OUTSIDE/started"; sleep 60')
        (green.outside / "git").chmod(0o755)
        green.env["PATH"] = f"{green.outside}{os.pathsep}{green.env['PATH']}"
        stopped(green, (BIN / "tiercel", "run"), KILL)
        eventually(lambda: not green.processes(), timeout=10)

    def test_secrets_on_the_command_line_are_masked(self, green):
        secrets = ["s3cr3t-one-1", "s3cr3t-two-2", "s3cr3t'three-3", "s3cr3t-four-4"]
        words = ["--api-key", secrets[0], f"--env=MY_TOKEN={secrets[1]}", secrets[2]]
        argv = ("stress", "-n1", "--", sys.executable, "-c", "", *words, f"https://a:{secrets[3]}@b.test")
        assert green.tiercel(*argv, env={"A_PASSWORD": secrets[2]}).code == 0
        assert "--api-key *** --env=MY_TOKEN=*** ***" in latest(green)["origin"]["command"]
        assert "s3cr3t" not in json.dumps(latest(green))

    def test_a_merge_has_the_commit_of_its_shards(self, project):
        project.config(f"{GREEN}[layer.unit]\nrun = 'false'")
        project.commit()
        for shard in "12":
            outcome = project.tiercel("run", "lint", "--json", "--shard", f"{shard}/2")
            (project.outside / f"{shard}.json").write_text(outcome.stdout)
        project.write("later.txt")
        project.commit()
        merged = project.tiercel("merge", project.outside / "1.json", project.outside / "2.json")
        assert merged.stdout.endswith("Verdict: passed (1 of 2 layers)\n"), merged
        assert latest(project)["origin"]["commit"] == outcome.json["origin"]["commit"]
        assert json_report.latest_of_layers(project.root).parent.name == "0003"
