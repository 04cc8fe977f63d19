import json
import os
import sqlite3
import subprocess
from contextlib import closing, suppress
from xml.etree import ElementTree

import pytest

from tests.conftest import BIN
from tests.runner.terminal import needs_pty
from tests.sh_lines import needs_signals
from tiercel.process.platform import VENV_PYTHON


def verdicts(outcome):
    return {name: layer["verdict"] for name, layer in outcome.layers.items()}


def test_independent_layers_run_side_by_side(project):
    meet = 'touch "$OUTSIDE/{0}"; until test $(ls "$OUTSIDE" | wc -l) = 4; do sleep 0.01; done'
    project.config("".join(f"[layer.{name}]\nrun = '{meet.format(name)}'\ntimeout = 30\n" for name in "abcd"))
    assert project.tiercel("run").code == 0


def test_layers_with_one_lock_never_overlap_even_in_two_runs(project):
    alone = 'cd ../outside && mkdir held && python -c "0" && rmdir held'
    project.config("".join(f"[layer.{name}]\nrun = '{alone}'\nlock = 'db'\n" for name in "abcd"))
    runs = [project.start(BIN / "tiercel", "run", stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [run.wait(60) for run in runs] == [0, 0]
    with closing(sqlite3.connect(project.root / ".tiercel/history.db")) as history:
        assert history.execute("SELECT count(*), count(DISTINCT run) FROM layers").fetchone() == (8, 2)


def test_nothing_starts_behind_a_failure_and_its_output_comes_last(project):
    project.config("""
        [layer.e2e]
        run = 'touch "$OUTSIDE/e2e"'
        needs = ["build"]
        [layer.build]
        run = 'touch "$OUTSIDE/build"'
        needs = ["unit", "lint"]
        [layer.unit]
        run = "echo the cause >&2; exit 101"
        [layer.lint]
        run = ["true"]
    """)
    outcome = project.tiercel("run")
    ending = [" ".join(line.split()) for line in outcome.stdout.splitlines()[-11:]]
    assert outcome.code == 1
    assert ending[:3] == [
        "failed unit: exit 101",
        "the cause",
        "Evidence: .tiercel/runs/0001/unit/output.log",
    ]
    assert ending[-5:] == [
        "skipped build unit failed",
        "skipped e2e build was skipped",
        "",
        "For the details and the evidence, run: tiercel report",
        "Verdict: failed",
    ]
    assert "\x1b" not in outcome.stdout
    assert list(project.outside.iterdir()) == []


@pytest.mark.parametrize(
    ("run", "code", "reason"),
    [
        ("'exit 2'", 1, "exit 2"),
        ("'exit 3'", 1, "exit 3"),
        ("'exit 127'", 1, "exit 127"),
        ("'exit 130'", 1, "exit 130"),
        pytest.param("'kill -9 $$'", 1, "killed by SIGKILL", marks=needs_signals),
        ("'no-such-tool --x'", 3, "command not found"),
        ("['no-such-tool']", 3, 'Could not start "no-such-tool": it is not on PATH.'),
    ],
)
def test_a_childs_exit_code_is_never_passed_through(project, run, code, reason):
    project.config(f"[layer.a]\nrun = {run}")
    outcome = project.tiercel("run", "--json")
    assert (outcome.code, outcome.layers["a"]["reason"]) == (code, reason)


def test_failed_outranks_unproven_and_advice_changes_nothing(project):
    project.config("""
        [layer.good]
        run = "true"
        [layer.bad]
        run = "false"
        [layer.mute]
        run = "true"
        results = "tap"
        [layer.advice]
        run = "false"
        advisory = true
    """)
    assert project.tiercel("run").code == 1
    assert project.tiercel("run", "good", "mute").code == 3
    outcome = project.tiercel("run", "good", "advice", "--json")
    assert (outcome.code, verdicts(outcome)) == (0, {"good": "passed", "advice": "failed"})


def test_a_profile_or_a_name_selects_layers_with_their_prerequisites_from_any_folder(project):
    project.write("web/file")
    project.config("""
        [layer.a]
        run = "test -f tiercel.toml"
        [layer.b]
        run = "test -f file && test $MODE = x"
        env = { MODE = "x" }
        cwd = "web"
        needs = ["a"]
        [layer.c]
        run = "false"
        [profile.quick]
        layers = ["b"]
    """)
    for arguments in (["b"], ["--profile", "quick"]):
        assert verdicts(project.tiercel("run", "--json", *arguments, cwd="web")) == {
            "a": "passed",
            "b": "passed",
        }


def test_arguments_reach_the_named_layer_as_text_and_earn_no_receipt(project):
    project.config("""
        [layer.first]
        run = 'echo > "$OUTSIDE/first"'
        [layer.a]
        run = 'printf "%s|" > ../outside/got'
        needs = ["first"]
        inputs = ["tiercel.toml"]
    """)
    assert project.tiercel("run", "a", "--", "x y", "$(id); '", "{tmp}", "--json").code == 0
    assert (project.outside / "got").read_text() == "x y|$(id); '|{tmp}|--json|"
    assert (project.outside / "first").read_text() == "\n"
    assert verdicts(project.tiercel("verify", "--json")) == {"first": "passed", "a": "unproven"}


def test_a_test_named_after_the_dashes_narrows_a_pytest_layer(project):
    project.write("e2e/test_a.py", "def test_a(): pass\ndef test_b(): 1/0")
    project.config("[layer.e2e]\npytest = 'e2e -q'")
    outcome = project.tiercel("run", "e2e", "--json", "--", "-x", "e2e/test_a.py::test_a")
    assert list(outcome.checks) == ["e2e/test_a.py::test_a"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--", "-k"], "need exactly one layer"),
        (["run", "unti"], 'no layer "unti". Did you mean "unit"?'),
        (["run", "commit"], "--profile commit"),
        (["verify", "--profile", "comit"], 'Did you mean "commit"?'),
        (["run", "--jsno"], 'does not take "--jsno"'),
        (["run", "--jobs", "0"], "at least 1"),
        (["run", "--junit", "."], "cannot be written"),
        (["verify", "--", "x"], 'does not take "-- x"'),
        (["rnu"], 'Did you mean "run"?'),
    ],
)
def test_wrong_usage_exits_4(project, arguments, message):
    project.config("[layer.unit]\nrun = 'true'\n[profile.commit]")
    outcome = project.tiercel(*arguments)
    assert outcome.code == 4
    assert message in outcome.stderr


def test_results_reach_the_json_the_junit_file_the_history_and_the_failure_log(project):
    project.write("a.tap", "1..3\nok 1 - adds\nnot ok 2 - <splits> & 汉字\nok 3 - later # SKIP not yet\n")
    project.config(
        "[layer.unit]\nrun = 'cat a.tap'\nresults = 'tap'\n[layer.lint]\nrun = 'echo ugly; exit 1'"
    )
    outcome = project.tiercel("run", "--json", "--junit", "out/report.xml")

    assert (outcome.code, outcome.json["format"], outcome.json["verdict"]) == (1, 1, "failed")
    expected = {"adds": "passed", "<splits> & 汉字": "failed", "later": "skipped"}
    assert {name: check["verdict"] for name, check in outcome.checks.items()} == expected
    assert outcome.checks["adds"].keys() >= {"id", "verdict", "advisory", "message", "evidence"}
    xml = ElementTree.parse(project.root / "out/report.xml").getroot()
    assert [xml.get(key) for key in ("tests", "failures", "skipped")] == ["4", "2", "1"]
    store = project.root / ".tiercel"
    assert json.loads((store / "runs/0001/report.json").read_text()) == outcome.json
    with closing(sqlite3.connect(store / "history.db")) as history:
        assert dict(
            history.execute("SELECT name, verdict FROM results JOIN tests ON id = test")
        ) == expected | {"lint": "failed"}
    failures = {
        line["group"]: line for line in map(json.loads, (store / "failures.jsonl").read_bytes().splitlines())
    }
    assert (failures["unit"]["test"], failures["lint"]["error"]) == ("<splits> & 汉字", "exit 1\nugly")
    assert failures["unit"]["ts"].endswith("+00:00")


def test_a_nested_report_keeps_its_verdict(project):
    project.write("inner/tiercel.toml", "[layer.a]\nrun = 'true'\nresults = 'junit'")
    project.config("[layer.outer]\nrun = 'tiercel run --json'\ncwd = 'inner'\nresults = 'tiercel'")
    assert verdicts(project.tiercel("run", "--json")) == {"outer": "unproven"}


def test_a_damaged_history_is_left_alone_and_changes_no_verdict(project):
    project.config("[layer.a]\nrun = 'true'")
    history = project.write(".tiercel/history.db", "not a database " * 100)
    outcome = project.tiercel("run")
    assert outcome.code == 0
    assert "not recorded in .tiercel/history.db" in outcome.stdout
    assert history.read_text() == "not a database " * 100


def test_the_store_ignores_itself_and_old_runs_are_pruned(project):
    project.config("[layer.a]\nrun = 'head -c 400000 /dev/zero'\n[runs]\nmax_megabytes = 1")
    project.commit()
    runs = project.root / ".tiercel/runs"
    for _ in range(4):
        project.tiercel("run")
    assert sorted(path.name for path in runs.iterdir()) == ["0003", "0004"]
    os.utime(runs / "0004", (0, 0))
    project.tiercel("run")
    assert "0004" not in [path.name for path in runs.iterdir()]
    assert project.run("git", "status", "--porcelain").stdout == ""


@needs_pty
def test_a_terminal_shows_live_progress(project):
    project.config(
        """[layer.slow]\nrun = 'echo compiling; until test -e "$OUTSIDE/go"; do sleep 0.01; done'"""
    )
    master, slave = os.openpty()
    runner = project.start(BIN / "tiercel", "run", env={"TERM": "xterm", "NO_COLOR": ""}, stdout=slave)
    os.close(slave)
    seen = b""
    with suppress(OSError):
        while True:
            seen += os.read(master, 4096)
            if b"running" in seen and b"compiling" in seen:
                (project.outside / "go").touch()
    os.close(master)
    assert runner.wait() == 0
    assert b"\x1b[32mpassed" in seen


def test_verbose_shows_output_as_it_comes(project):
    project.config("[layer.a]\nrun = 'echo one'")
    assert "a | one\n" in project.tiercel("run", "-v").stdout


@pytest.mark.parametrize(
    ("with_pytest", "lack"), [(False, "pytest is"), (True, "Tiercel's pytest plugin is")]
)
def test_a_project_environment_without_the_plugin_is_named(project, with_pytest, lack):
    project.run("python", "-m", "venv", "--without-pip", ".venv")
    project.write("test_a.py", "def test_a(): pass")
    project.config("[layer.e2e]\npytest = '.'")
    env = {"VIRTUAL_ENV": "", "CONDA_PREFIX": ""}
    if with_pytest:
        env |= {"PYTHONPATH": os.path.dirname(pytest.__path__[0]), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    outcome = project.tiercel("run", env=env)
    assert outcome.code == 3
    assert f"{lack} missing from {project.root / '.venv' / VENV_PYTHON}" in outcome.stdout


def test_shell_completion_offers_layers(project):
    project.config("[layer.unit]\nrun = 'true'")
    answer = project.outside / "answer"
    asked = {"_ARGCOMPLETE": "1", "COMP_LINE": "tiercel run un", "COMP_POINT": "14"}
    project.tiercel(env=asked | {"_ARGCOMPLETE_STDOUT_FILENAME": str(answer)})
    assert answer.read_text().strip() == "unit"


def test_path_gives_a_layer_and_its_services_a_command_under_any_name(project):
    project.config("""
        [service.web]
        run = "greet service && echo . && sleep 600"
        ready = { log = "^it's service" }
        [layer.a]
        run = 'greet "a  b" | grep -q "^it.s a  b"'
        services = ["web"]
        path = { greet = ["printf", "%s %s", "it's"] }
    """)
    assert project.tiercel("run").code == 0
