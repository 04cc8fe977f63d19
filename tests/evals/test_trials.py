import json
from collections import Counter

import pytest

LAYER = '[layer.e]\npytest = "."\n'
CONFTEST = """
    import os, pathlib, pytest

    def note(word):
        with pathlib.Path(os.environ["OUTSIDE"], "notes").open("a") as file:
            print(word, file=file)

    @pytest.fixture(scope="session")
    def counts():
        note("session")
        return {}

    @pytest.fixture
    def trial(request, counts, tmp_path):
        assert not list(tmp_path.iterdir())
        (tmp_path / "used").touch()
        name = request.node.name
        counts[name] = counts.get(name, 0) + 1
        note(name)
        yield counts[name]
        note(f"after {name}")
"""
SUITE = """
    import pytest, unittest
    from tiercel.core.errors import Unproven

    @pytest.mark.trials(10, passes=7)
    def test_enough(trial):
        assert trial > 3

    @pytest.mark.trials(5, passes=4)
    def test_too_few(trial):
        print("output of trial", trial)
        assert trial % 2, "an even trial"

    @pytest.mark.trials(3)
    def test_all_by_default(trial):
        assert trial != 1

    @pytest.mark.trials(9, passes=2, stop_early=True)
    def test_early(trial):
        assert trial != 2

    @pytest.mark.trials(3, passes=2)
    def test_doubt(trial):
        assert trial != 1
        if trial == 2:
            raise Unproven("no answer")

    @pytest.mark.trials(3, passes=2)
    def test_skips_later(trial):
        if trial > 1:
            pytest.skip("tired")

    @pytest.mark.skip(reason="not today")
    @pytest.mark.trials(3)
    def test_skipped(trial): ...

    @pytest.mark.advisory
    @pytest.mark.trials(2)
    def test_advice(trial):
        assert trial == 1

    @pytest.mark.xfail(strict=True, reason="known")
    @pytest.mark.trials(3)
    def test_known(trial):
        assert trial == 2

    @pytest.mark.trials(4, passes=3)
    def test_first(trial):
        assert trial != 4

    @pytest.mark.depends("test_first")
    @pytest.mark.trials(2)
    def test_second(trial): ...

    @pytest.mark.depends("test_too_few")
    @pytest.mark.trials(2)
    def test_blocked(trial): ...

    @pytest.fixture
    def dirty(trial):
        yield
        assert trial != 1, "could not clean up"

    @pytest.mark.trials(3, passes=1)
    def test_teardown(dirty): ...

    @pytest.fixture
    def shaky(trial):
        assert trial != 1

    @pytest.mark.trials(3, passes=2)
    def test_setup(shaky): ...

    @pytest.mark.trials(2)
    class TestClass:
        def test_self(self, trial):
            assert not vars(self)
            self.used = True

    @pytest.mark.trials(2)
    class TestCase(unittest.TestCase):
        def test_unit(self):
            assert not hasattr(self, "used")
            self.used = True

    @pytest.fixture
    def late(request):
        request.applymarker(pytest.mark.trials(3))

    def test_late(late): ...

    @pytest.mark.trials(2, passes=3)
    def test_wrong(trial): ...
"""
EXPECTED = {
    "test_enough": ("passed", 10),
    "test_too_few": ("failed", 5),
    "test_all_by_default": ("failed", 3),
    "test_early": ("passed", 3),
    "test_doubt": ("unproven", 3),
    "test_skips_later": ("unproven", 3),
    "test_skipped": ("skipped", 0),
    "test_advice": ("failed", 2),
    "test_known": ("skipped", 3),
    "test_first": ("passed", 4),
    "test_second": ("passed", 2),
    "test_blocked": ("skipped", 0),
    "test_teardown": ("failed", 3),
    "test_setup": ("passed", 3),
    "test_self": ("passed", 2),
    "test_unit": ("passed", 0),
    "test_late": ("failed", 0),
    "test_wrong": ("unproven", 0),
}


def by_name(outcome):
    return {id.rpartition("::")[2]: check for id, check in outcome.checks.items()}


def notes(project):
    return Counter((project.outside / "notes").read_text().splitlines())


@pytest.fixture(autouse=True)
def _conftest(project):
    project.write("conftest.py", CONFTEST)


@pytest.mark.parametrize("workers", [0, 2])
def test_each_test_is_one_check_with_one_verdict(project, workers):
    project.config(LAYER + ("workers = 2" if workers else ""))
    project.write("test_a.py", SUITE)
    outcome = project.tiercel("run", "--json")
    checks, ran = by_name(outcome), notes(project)
    assert len(outcome.layers["e"]["checks"]) == len(EXPECTED), outcome
    assert {name: (check["verdict"], ran[name]) for name, check in checks.items()} == EXPECTED, outcome
    assert all(ran[name] == ran[f"after {name}"] for name in EXPECTED)
    assert ran["session"] <= max(1, workers)
    assert [name for name, check in checks.items() if check["advisory"]] == ["test_advice"]
    assert checks["test_enough"]["trials"] == {
        "n": 10,
        "passes": 7,
        "needed": 7,
        "rate": 0.7,
        "k": 3,
        "planned": 10,
        "unproven": 0,
        "interval": pytest.approx([0.3968, 0.8922], abs=1e-4),
        "pass_at_k": pytest.approx(119 / 120),
        "pass_hat_k": pytest.approx(35 / 120),
        "verdicts": ["failed"] * 3 + ["passed"] * 7,
    }
    assert checks["test_early"]["trials"]["pass_hat_k"] is None
    assert checks["test_unit"]["trials"]["passes"] == 2
    message = checks["test_too_few"]["message"]
    assert message.startswith("3 of 5 trials passed, 4 needed; rate 0.60")
    assert "Trial 2 (and 1 more like it), failed: AssertionError: an even trial" in message
    assert "output of trial 2" in message
    assert "output of trial 1" not in message
    assert "teardown of trial 1 failed" in checks["test_teardown"]["message"]
    assert "passes must be a whole number from 1 to 2, but is 3" in checks["test_wrong"]["message"]


@pytest.mark.parametrize("options", [(), ("-n2",)])
def test_plain_pytest_needs_no_config_and_counts_one_outcome(project, options):
    project.write("cases.csv", "id;n\nlow;1\nhigh;4\n")
    project.write(
        "test_a.py",
        """
        import pytest

        @pytest.mark.trials(4, passes=3, k=2, cases="cases.csv")
        def test_case(case, trial):
            assert trial > int(case["n"])

        def test_plain(): ...
        """,
    )
    project.write("pytest.ini", "[pytest]\nmarkers =\n  trials: declared here too")
    outcome = project.pytest("--junitxml=out.xml", *options)
    assert outcome.code == 1
    assert " 1 failed, 2 passed in " in outcome.stdout, outcome
    assert (
        "test_a.py::test_case[low]: 3 of 4 trials passed, 3 needed; "
        "rate 0.75 (95% interval 0.30 to 0.95), pass@2 1.00, pass^2 0.50"
    ) in outcome.stdout
    assert (project.root / "out.xml").read_text().count("<testcase ") == 3
    assert notes(project)["test_case[high]"] == 4


def test_a_file_without_cases_is_an_error_and_not_a_skip(project):
    project.write("cases.jsonl")
    project.write(
        "test_a.py", "import pytest\n@pytest.mark.trials(cases='cases.jsonl')\ndef test_a(case): ..."
    )
    outcome = project.pytest()
    assert outcome.code == 2
    assert "cases.jsonl: has no case" in outcome.stdout
    assert "_pytest" not in outcome.stdout


def test_each_trial_has_the_whole_timeout(project):
    project.config(LAYER + '[pytest]\ntimeout = "1s"')
    project.write(
        "test_a.py",
        """
        import os, pytest, signal, threading

        @pytest.mark.trials(3, passes=2)
        def test_hangs_once(trial):
            if trial == 2:
                threading.Event().wait()
            assert callable(signal.getsignal(getattr(signal, "SIGALRM", signal.SIGTERM)))
            assert os.name == "nt" or signal.getitimer(signal.ITIMER_REAL)[0]

        @pytest.mark.skipif(os.name == "nt", reason="Windows has no interval timer")
        @pytest.mark.trials(3)
        def test_alarm_is_set_anew(trial):
            assert 0 < signal.setitimer(signal.ITIMER_REAL, 500)[0] <= 1
        """,
    )
    outcome = project.tiercel("run", "--json")
    assert outcome.code == 0, outcome
    assert "still running after 1 s" in by_name(outcome)["test_hangs_once"]["message"]


def test_a_shard_has_all_trials_of_a_test_or_none(project):
    project.config(LAYER)
    tests = "".join(f"@pytest.mark.trials(3)\ndef test_{name}(trial): ...\n" for name in "abcd")
    project.write("test_a.py", f"import pytest\n{tests}")
    shares = [by_name(project.tiercel("run", "--json", "--shard", f"{index}/2")) for index in (1, 2)]
    assert sorted(name for share in shares for name in share) == [f"test_{name}" for name in "abcd"]
    assert [notes(project)[f"test_{name}"] for name in "abcd"] == [3] * 4


def test_a_drop_is_flagged_and_a_failure_becomes_a_case(project):
    project.config(LAYER)
    project.write("cases.jsonl", '{"id": "one", "ask": "Größe?"}\n')
    project.write(
        "test_a.py",
        """
        import os, pytest

        @pytest.mark.trials(20, passes=5, cases="cases.jsonl")
        def test_rate(case, trial):
            assert trial <= int(os.environ["GOOD"])

        @pytest.mark.parametrize("ask", ["Refund?"])
        @pytest.mark.trials(1)
        def test_other(ask):
            assert os.environ["GOOD"] == "19"
        """,
    )
    assert project.tiercel("evals", "rates").code == 3
    assert project.tiercel("run", env={"GOOD": "19"}).code == 0
    assert project.tiercel("evals", "rates").code == 0
    checks = by_name(project.tiercel("run", "--json", env={"GOOD": "8"}))
    assert checks["test_rate[one]"]["verdict"] == "passed"
    assert (checks["rate"]["verdict"], checks["rate"]["advisory"]) == ("failed", True)
    assert "8 of 20 trials passed, against 19 of 20" in checks["rate"]["message"]
    rates = project.tiercel("evals", "rates", "--json")
    assert [id for id, one in rates.checks.items() if one["verdict"] == "failed"] == [
        "test_a.py::test_rate[one]"
    ]

    assert project.tiercel("evals", "add", "cases.jsonl", "--set", "want=yes").code == 0
    added = json.loads((project.root / "cases.jsonl").read_text().splitlines()[1])
    assert (added["ask"], added["want"]) == ("Refund?", "yes")
    assert added["failed_test"] == "test_a.py::test_other[Refund?]"
    assert project.tiercel("evals", "add", "cases.jsonl", "--set", "want=yes").code == 4
    project.write("live.log", 'started\n{"ask": "Hours?", "status": 500}\n{"ask": "Fine", "status": 200}\n')
    assert project.tiercel("evals", "add", "cases.jsonl", "500", "--log", "live.log").code == 0
    assert "Hours?" in (project.root / "cases.jsonl").read_text()


def test_neither_a_changed_case_nor_a_failed_subtest_outlasts_its_trial(project):
    project.write("cases.jsonl", '{"id": "a", "messages": ["Hi"]}')
    project.write(
        "test_a.py",
        """
        import itertools, pytest, unittest

        @pytest.mark.trials(3, cases="cases.jsonl")
        def test_case(case):
            case["messages"].append("Hello")
            assert len(case["messages"]) == 2

        class Test(unittest.TestCase):
            numbers = itertools.count()

            @pytest.mark.trials(3, passes=2)
            def test_once(self):
                with self.subTest():
                    assert next(self.numbers)

            @pytest.mark.trials(3, passes=2)
            def test_always(self):
                with self.subTest():
                    assert False
        """,
    )
    outcome = project.pytest("-k", "not always")
    assert outcome.code == 0, outcome
    assert "test_once: 2 of 3 trials passed" in outcome.stdout
    assert project.pytest("-k", "always").code == 1
