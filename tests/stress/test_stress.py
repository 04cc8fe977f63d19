import subprocess

import pytest

from tests.limits import WINDOWS
from tests.programs import PYTHON, interruptible, press_ctrl_c
from tiercel import eventually
from tiercel.cli.result import Result
from tiercel.process.supervised import Exit
from tiercel.stress.statistics import Statistics, cause_of

NOTE = "print({n}, file=open('calls', 'a'), flush=True); "


def stress(project, *words, **options):
    outcome = project.tiercel("stress", "--json", *words, **options)
    return outcome.code, outcome.checks["errors"]


def lines(project):
    return (project.root / "calls").read_text().splitlines()


def test_errors_are_grouped_by_cause_and_can_be_replayed(project):
    project.write("inputs.txt", b"\xef\xbb\xbfgood\r\n\r\nbad one; & echo > pwned\r\nbad two \r\nslow\r\n")
    project.write(
        "call.py",
        """
        import os, sys, time
        open(f"got {os.getpid()}", "w").write(given := sys.argv[1])
        time.sleep(60 * (given == "slow"))
        if given.startswith("bad"):
            print(f"error: request {os.getpid()} for {given} was refused", file=sys.stderr)
            sys.exit(3)
        """,
    )
    seconds = 5 if WINDOWS else 1
    project.config(
        '[stress.it]\nrun = "{python} -S call.py {input} "\ninputs = "inputs.txt"\n'
        f'timeout = "{seconds}s"\nconcurrency = 4'
    )
    code, errors = stress(project, "it")
    assert (code, errors["calls"], errors["failed"], errors["retries"]) == (1, 4, 3, 0)
    assert sorted(path.read_text() for path in project.root.glob("got *")) == [
        "bad one; & echo > pwned",
        "bad two",
        "good",
        "slow",
    ]
    causes = {one["cause"]: one["count"] for one in errors["errors"]}
    assert causes == {
        "exit 3: error: request N for {input} was refused": 2,
        f"did not finish within {seconds} s": 1,
    }
    assert subprocess.run(errors["errors"][0]["replay"], shell=True, cwd=project.root).returncode == 3
    assert not (project.root / "pwned").exists()
    assert project.processes() == []


def test_it_repeats_only_when_asked(project):
    script = NOTE + "assert open('calls').read().count('{n}') == 3"
    code, errors = stress(project, "-n", "2", "--retries", "5", "--", *PYTHON, script)
    assert (code, errors["retries"], lines(project)) == (0, 4, [*"111222"])


def test_concurrency_is_reached_and_not_passed(project):
    script = (
        "from glob import glob; import os; os.mkdir('r{n}'); os.mkdir(f'saw-{n}-{len(glob(\"r*\"))}')\n"
        "while len(glob('saw-*')) < 3: pass\n"
        "os.rmdir('r{n}')"
    )
    assert stress(project, "-n", "9", "-c", "3", "--", *PYTHON, script)[0] == 0
    assert max(path.name[-1] for path in project.root.glob("saw-*")) == "3"


def test_the_rate_and_the_duration_limit_the_calls(project):
    outcome = project.tiercel("stress", "--json", "-d", "2.5s", "--rate", "5", "-c", "4", "--", *PYTHON, "0")
    assert 1 <= outcome.checks["errors"]["calls"] <= 13
    assert "0 failed" in outcome.stderr  # the progress


def test_limits_decide_the_verdict(project):
    one_in_four = ("-n", "4", "--", *PYTHON, "assert {n} != 2")
    assert [stress(project, "--max-errors", share, *one_in_four)[0] for share in ("24", "25")] == [1, 0]
    assert stress(project, "--max-errors", "100", "--", *PYTHON, "1 / 0")[0] == 1
    slow = project.tiercel("stress", "-n", "1", "--max-p95", "0.001ms", "--", *PYTHON, "0")
    assert (slow.code, "p95 is" in slow.stdout, "p50" in slow.stdout) == (1, True, True)


def test_ctrl_c_reports_what_had_finished(project):
    script = NOTE + "import time; time.sleep(60 * ({n} >= 3))"
    with project.start(
        *interruptible("tiercel"), "stress", "--", *PYTHON, script, stdout=subprocess.PIPE, text=True
    ) as running:
        eventually(lambda: len(lines(project)) == 3, timeout=30)
        press_ctrl_c(project, running)
        assert "2 of 10 calls, 0 failed" in running.stdout.read()
    assert (running.returncode, project.processes()) == (130, [])


def test_it_is_never_part_of_a_run_and_stays_behind_its_gate(project):
    project.write(
        "paid.py", "import os; print(k := os.environ['PAID_KEY']); open('calls', 'w').write(k); 1 / 0"
    )
    project.write(".env", "PAID_KEY=s3cret-value\n")
    project.config("""
        [layer.load]
        run = "tiercel stress paid"
        [gate.live]
        env = { LIVE = "1" }
        secrets = ["PAID_KEY"]
        env_file = ".env"
        [stress.paid]
        run = "{python} paid.py"
        requires = ["live"]""")
    assert "manual only" in project.tiercel("run", env={"LIVE": "1"}).stdout
    assert project.tiercel("stress", "paid").code == 3
    assert not (project.root / "calls").exists()
    opened = project.tiercel("stress", "paid", env={"LIVE": "1"})
    assert (lines(project), "s3cret-value" in opened.text) == (["s3cret-value"], False)


@pytest.mark.parametrize(
    ("words", "code", "told"),
    [
        ((), 4, "either a target's NAME or a command"),
        (("nope",), 4, "no [stress.nope]"),
        (("-n", "0", "--", "true"), 4, "count must be at least 1"),
        (("--", "echo", "{input}"), 4, "Add --inputs"),
        (("--inputs", "none.txt", "--", "true"), 4, "none.txt: cannot be read"),
        (("--", "no-such-program"), 3, "is not on PATH"),
    ],
)
def test_wrong_usage(project, words, code, told):
    outcome = project.tiercel("stress", *words)
    assert (outcome.code, told in outcome.stderr) == (code, True), outcome


def test_percentiles_are_by_nearest_rank():
    stats = Statistics()
    stats.seconds.extend(range(200, 0, -1))
    assert stats.percentiles() == {50: 100, 90: 180, 95: 190, 99: 198, 100: 200}


def test_statuses_are_causes_and_ids_are_not():
    def cause(text):
        return cause_of(Result((), Exit(1), b"", text.encode(), 0), "")

    assert cause("HTTP 429 for 3f2a-77 after 1.5 s") == cause("HTTP 429 for 9b1c-01 after 12.25 s")
    assert cause("HTTP 429") != cause("HTTP 500")
    assert cause("got 502 Bad Gateway") != cause("got 503 Bad Gateway")
    assert cause("id 0b9e7c1e-aaaa-4bbb-8ccc-123456789012 failed") == cause(
        "id fedcbaab-1111-4bbb-8ccc-123456789012 failed"
    )
