"""Quarantine and `advisory` excuse a test's own failures, and not those of a fixture that it shares."""

import pytest

PYTEST_LAYER = "[layer.a]\npytest = '.'\n"
RUN_LAYER = "[layer.a]\nrun = '{python} -m pytest --junitxml={results} %s'\nresults = 'junit'\n"
QUARANTINE = "[[quarantine]]\ntest = '%s::test_b'\nreason = 'flaky'\nuntil = 2999-01-01\n"
CONFIGS = {
    "pytest": PYTEST_LAYER + QUARANTINE % "test_a.py",
    "run": RUN_LAYER % "" + QUARANTINE % "test_a",
    "xdist": RUN_LAYER % "-n1" + QUARANTINE % "test_a",
}
TESTS = """
    import pytest
    @pytest.fixture(scope="{scope}")
    def db():
        yield
        assert 0, "leaked rows"
    def test_a({first}): pass
    {marker}
    def test_b({second}): {body}
"""


def write(project, config, **parts):
    project.config(config)
    usual = {"scope": "session", "first": "db", "marker": "", "second": "", "body": "pass"}
    project.write("test_a.py", TESTS.format(**usual | parts))


@pytest.mark.parametrize(
    ("kind", "body"), [("pytest", "pass"), ("run", "pass"), ("run", "assert 0"), ("xdist", "pass")]
)
def test_quarantine_does_not_excuse_a_shared_teardown(project, kind, body):
    write(project, CONFIGS[kind], body=body)
    outcome = project.tiercel("run")
    assert (outcome.code, "teardown" in outcome.text) == (1, True), outcome


@pytest.mark.parametrize("kind", ["pytest", "run"])
def test_quarantine_excuses_the_tests_own_teardown(project, kind):
    write(project, CONFIGS[kind], scope="function", first="", second="db")
    assert (outcome := project.tiercel("run")).code == 0, outcome


@pytest.mark.parametrize("trials", ["", "@pytest.mark.trials(2)"])
def test_an_advisory_test_is_not_blamed_for_it(project, trials):
    write(project, PYTEST_LAYER, scope="module", marker=f"@pytest.mark.advisory\n    {trials}")
    outcome = project.tiercel("run", "--json")
    shared = outcome.checks["test_a.py::teardown of a shared fixture"]
    assert (outcome.code, outcome.checks["test_a.py::test_b"]["verdict"]) == (1, "passed")
    assert "leaked rows" in shared["message"]
    assert project.pytest().code == 1


def test_nor_is_a_teardown_excused_that_a_change_of_parameter_causes(project):
    project.config(PYTEST_LAYER)
    project.write(
        "test_a.py",
        """
        import pytest
        @pytest.fixture(scope="session", params=[1, pytest.param(2, marks=pytest.mark.advisory)])
        def db(request):
            yield
            assert request.param == 2, "leaked rows"
        def test_a(db): pass
        """,
    )
    outcome = project.pytest()
    assert (outcome.code, "leaked rows" in outcome.stdout) == (1, True), outcome
