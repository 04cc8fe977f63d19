import json
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.conftest import BIN
from tiercel import eventually

PLANTED = """
    import os, pathlib
    def test_flaky(): assert os.environ["LUCK"] == "good"
    def test_broken(): raise ValueError(f"no row {os.getpid()}")
    def test_fixed(): assert pathlib.Path("app.txt").read_text() == "mended"
    def test_sound(): pass
"""
TAP = "[layer.unit]\nrun = 'sh tests.sh'\nresults = 'tap'\n"
TAP_TESTS = 'echo 1..2; echo "ok 1 - sound"; echo "${LUCK:+not }ok 2 - shaky"; test -z "$LUCK"'


def test_flaky_names_only_the_test_that_flips_on_the_same_inputs(project):
    project.config("[layer.unit]\npytest = '.'")
    project.write("test_a.py", PLANTED)
    assert project.tiercel("flaky").code == 3
    for app, luck in (("torn", "good"), ("torn", "bad"), ("mended", "good"), ("mended", "good")):
        project.write("app.txt", app)
        project.tiercel("run", env={"LUCK": luck})

    outcome = project.tiercel("flaky", "--json")

    assert (outcome.code, list(outcome.checks)) == (1, ["test_a.py::test_flaky"])
    assert outcome.checks["test_a.py::test_flaky"]["flip_rate"] == 0.5
    commonest = outcome.layers["flaky"]["errors"][0]
    assert (commonest["error"], commonest["count"]) == ("ValueError: no row #", 4)
    assert " 50%  unit: test_a.py::test_flaky" in project.tiercel("flaky").stdout


def test_a_file_whose_changes_come_before_failures_is_named(project):
    project.config("[layer.unit]\nrun = '! grep bad risky'")
    for number, (name, text) in enumerate([("risky", "ok"), ("risky", "bad"), ("calm", "")] * 2):
        project.write(name, f"{text} {number}")
        project.tiercel("run")
    outcome = project.tiercel("flaky", "--json")
    assert (outcome.code, outcome.layers["flaky"]["suspects"]) == (
        0,
        [{"file": "risky", "broke": 2, "changes": 3}],
    )
    assert outcome.layers["flaky"]["errors"][0]["changed"] == ["risky"]


@pytest.mark.parametrize("workers", ["0", "1"])
def test_a_pass_on_a_retry_is_flaky(project, workers):
    project.config(f"[layer.unit]\npytest = '. --reruns 2 -n {workers}'")
    project.write(
        "test_a.py", "tries = []\ndef test_a(): tries.append(1); assert len(tries) > 1\ndef test_b(): 1/0"
    )
    outcome = project.tiercel("run", "--json")
    assert [check["verdict"] for check in outcome.layers["unit"]["checks"]] == ["passed", "failed"]
    assert "flaky, and passed only on a retry: test_a.py::test_a" in outcome.stderr
    assert list(project.tiercel("flaky", "--json").checks) == ["test_a.py::test_a"]


def test_failed_runs_what_failed_last(project):
    project.config(
        "[layer.unit]\npytest = '.'\n[layer.lint]\nrun = 'test -n \"$MENDED\"'\n[layer.ok]\nrun = 'true'"
    )
    project.write(
        "test_a.py",
        """
        import os, pytest
        def test_bad(): assert os.environ.get("MENDED")
        @pytest.mark.depends("test_bad")
        def test_after(): pass
        def test_good(): pass
        """,
    )
    project.tiercel("run")
    project.tiercel("run", "unit", "--", "-k", "good")
    outcome = project.tiercel("run", "--failed", "--json", env={"MENDED": "1"})
    assert (outcome.code, sorted(outcome.layers)) == (0, ["lint", "unit"])
    assert list(outcome.checks) == ["test_a.py::test_bad", "test_a.py::test_after"]
    assert project.tiercel("verify").code == 1  # only a whole run can take its failure back
    assert "Nothing failed last time" in project.tiercel("run", "--failed").stderr


@pytest.mark.parametrize(
    ("layer", "test"), [(TAP, "shaky"), ("[layer.unit]\npytest = '. -x'\n", "test_a.py::test_a")]
)
@pytest.mark.parametrize(
    ("until", "code", "said"), [("2999-01-01", 0, "In quarantine"), ("2001-01-01", 1, "ended on")]
)
def test_quarantine_makes_a_failure_advice_until_its_end(project, layer, test, until, code, said):
    project.write("tests.sh", TAP_TESTS)
    project.write(
        "test_a.py",
        "import pytest\n@pytest.mark.parametrize('n', [0])\ndef test_a(n): 1/n\ndef test_b(): pass",
    )
    project.config(f"{layer}[[quarantine]]\ntest = '{test}'\nreason = 'races'\nuntil = {until}")
    outcome = project.tiercel("run", env={"LUCK": "bad"})
    assert (outcome.code, said in outcome.stdout) == (code, True), outcome


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("until = 2999-01-01", 'lacks the key "reason"'),
        ("reason = 'x'\nuntil = '1/2/27'", "must be a date such as"),
    ],
)
def test_quarantine_needs_a_reason_and_an_end(project, entry, message):
    project.config(f"[[quarantine]]\ntest = 'a'\n{entry}")
    assert message in project.tiercel("run").stderr


@pytest.mark.parametrize("kind", ["json", "db", "xml"])
def test_runs_from_elsewhere_are_imported_once(project, kind):
    project.write("tests.sh", TAP_TESTS)
    project.config(TAP)
    files = []
    for luck in ("", "bad"):
        files.append(project.outside / f"run{luck}.{kind}")
        outcome = project.tiercel(
            "run", "--json", "--junit", files[-1].with_suffix(".xml"), env={"LUCK": luck}
        )
        files[-1].with_suffix(".json").write_text(outcome.stdout)
        (project.root / ".tiercel/history.db").rename(files[-1].with_suffix(".db"))
    for added in (2, 0):
        assert (
            f"Imported {added} runs" in project.tiercel("history", "import", "--inputs", "abc", *files).stdout
        )
    assert [name.rpartition("::")[2] for name in project.tiercel("flaky", "--json").checks] == ["shaky"]


def test_a_failure_log_gives_errors_and_never_a_flaky_test(project):
    project.config("[layer.unit]\nrun = 'false'")
    project.tiercel("run")
    assert "Imported 0" in project.tiercel("history", "import", ".tiercel/failures.jsonl").stdout
    lines = [
        {"group": "api", "test": "登录", "error": "timeout after 5s", "ts": ts}
        for ts in ("2020-01-02T03:04:05Z", 1.6e12)
    ]
    project.write(
        "old.jsonl", ("\r\n\r\n".join(map(json.dumps, lines)) + '\r\n{"group": "a').encode("utf-8-sig")
    )
    assert "line 4 was cut short" in project.tiercel("history", "import", "old.jsonl").stdout
    outcome = project.tiercel("flaky", "--json")
    (error,) = outcome.layers["flaky"]["errors"]
    assert (outcome.checks, error["count"], error["began"]) == ({}, 2, 1577934245)
    project.write("bad.jsonl", '\n{"group": "a", "test": "b", "ts": "1/2/20"}')
    assert 'bad.jsonl: line 2 has the ts "1/2/20"' in project.tiercel("history", "import", "bad.jsonl").stderr


def test_a_kill_in_mid_write_leaves_the_history_whole(project):
    project.config(
        "[layer.unit]\nrun = 'echo 1..40000; seq 40000 | sed \"s/.*/ok & - t&/\"'\nresults = 'tap'"
    )
    log = project.root / ".tiercel/history.db-wal"
    with project.start(BIN / "tiercel", "run", stdout=subprocess.DEVNULL) as runner:
        eventually(lambda: runner.poll() is not None or log.exists(), timeout=60)
        runner.kill()
    assert project.tiercel("run").code == 0
    with closing(sqlite3.connect(project.root / ".tiercel/history.db")) as history:
        assert history.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        assert history.execute("SELECT count(*) FROM results").fetchone()[0] in (40_000, 80_000)
