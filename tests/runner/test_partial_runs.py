"""A run that was narrowed or cut short earns no pass, and one whose selection is declared does."""

import os

import pytest

from tests.limits import WINDOWS
from tests.sh_lines import program


def setting(name, value):
    """What sets a variable for the rest of a line."""
    return f"set {name}={value}&&" if WINDOWS else f"{name}=" + (f'"{value}"' if " " in value else value)


TESTS = """
    import pytest
    def test_quick(): pass
    @pytest.mark.slow
    def test_slow(): assert False
"""
PLUGIN = "pytest = '.'"
JUNIT = "run = '{python} -m pytest --junitxml={results}'\nresults = 'junit'"
EXIT_CODE = "run = '{python} -m pytest'"
NO_PROBE = (
    f"run = '{setting('PYTHONPATH', 'src')} {setting('PYTEST_DISABLE_PLUGIN_AUTOLOAD', '1')} "
    "{python} -m pytest --junitxml={results}'\nresults = 'junit'"
)
QUARANTINE = "\n[[quarantine]]\ntest = '{}'\nreason = 'races'\nuntil = 2999-01-01"


def run(project, layer, *arguments, options="", env=None):
    project.config(f"[layer.unit]\n{layer}")
    added = {"PYTEST_ADDOPTS": f"{project.env['PYTEST_ADDOPTS']} {options}", **(env or {})}
    outcome = project.tiercel("run", "unit", "--json", *arguments, env=added)
    return outcome.code, outcome.layers["unit"]["reason"].partition("\n")[0]


@pytest.mark.parametrize(
    ("layer", "options"),
    [
        (JUNIT, "-k quick"),
        (JUNIT, "-m 'not slow'"),
        (JUNIT, "--deselect test_a.py::test_slow"),
        (JUNIT, "test_b.py"),
        (JUNIT, "--ignore=test_a.py"),
        (JUNIT, "-o python_functions=test_q"),
        (JUNIT, "-n 2 -k quick"),
        (JUNIT, "--every-other"),
        (PLUGIN, "-k quick"),
        (EXIT_CODE, "--collect-only"),
        (EXIT_CODE, "--setup-plan"),
        (NO_PROBE, "-k quick"),
        ("run = 'bin\\tests'" if WINDOWS else "run = 'sh bin/tests'", "-k quick"),
    ],
)
def test_a_selection_from_the_environment_earns_no_pass(project, layer, options):
    project.write("test_a.py", TESTS)
    project.write("test_b.py", "def test_b(): pass")
    program(project.root / "bin/tests", "python -m pytest")
    project.write(
        "conftest.py",
        """
        def pytest_addoption(parser): parser.addoption("--every-other", action="store_true")
        def pytest_collection_modifyitems(config, items):
            if config.option.every_other: del items[1::2]
        """,
    )
    assert run(project, layer, options=options) == (3, "PYTEST_ADDOPTS left some tests out")
    assert project.tiercel("verify").code == 3


@pytest.mark.parametrize(
    ("layer", "settings", "options"),
    [
        (JUNIT, "-m 'not slow'", "-q -n 2 --tb=line -x"),
        (JUNIT, "-m 'not slow'", "-k test --lf"),
        ("pytest = '. -k quick'", "", "-k slow"),
        (JUNIT + "\nenv = {PYTEST_ADDOPTS = '-k quick'}", "", ""),
        (f"run = '{setting('PYTEST_ADDOPTS', '-k quick')} {{python}} -m pytest'", "", "-k slow"),
        ("run = '{python} -m pytest --collect-only'", "", ""),
    ],
)
def test_a_declared_selection_is_what_the_layer_means(project, layer, settings, options):
    project.write("test_a.py", TESTS)
    project.write("pytest.ini", f"[pytest]\naddopts = {settings}")
    assert run(project, layer, options=options)[0] == 0


def test_a_variable_in_the_command_is_declared_only_if_the_layer_lists_it(project):
    project.write("test_a.py", TESTS)
    layer, env = "run = '{python} -m pytest " + ("%FLAGS%'" if WINDOWS else "$FLAGS'"), {"FLAGS": "-k quick"}
    assert run(project, layer, env=env) == (3, "FLAGS left some tests out")
    assert run(project, f"{layer}\nvariables = ['FLAGS']", env=env)[0] == 0


@pytest.mark.parametrize("flag", ["--lf", "--sw"])
def test_running_only_what_failed_last_proves_nothing_of_the_rest(project, flag):
    project.write("pytest.ini", f"[pytest]\naddopts = {flag}")
    project.write("test_a.py", "def test_a(): pass\ndef test_b(): assert False")
    assert run(project, JUNIT)[0] == 1
    project.write("test_a.py", "def test_a(): assert False\ndef test_b(): pass")
    assert run(project, JUNIT) == (3, f"{flag} in pytest's settings left some tests out")
    assert run(project, JUNIT)[0] == 1


def test_arguments_still_narrow_a_run_that_passes(project):
    project.write("test_a.py", TESTS)
    assert run(project, JUNIT, "--", "-k", "quick") == (0, "1 test")


@pytest.mark.parametrize("layer", [JUNIT, EXIT_CODE, NO_PROBE, "run = 'pytest -k first && pytest -k last'"])
def test_pytest_exit_earns_no_pass(project, layer):
    project.write(
        "test_a.py",
        """
        import pytest
        def test_first(): pass
        def test_first_stops(): pytest.exit("no database", returncode=0)
        def test_last(): pass
        """,
    )
    assert run(project, layer)[0] == 3


@pytest.mark.parametrize(
    "conftest", ["import os\ndef pytest_runtestloop(): os._exit(0)", "def pytest_runtestloop(): return True"]
)
def test_exit_0_without_a_test_earns_no_pass(project, conftest):
    project.write("test_a.py", TESTS)
    project.write("conftest.py", conftest)
    assert run(project, EXIT_CODE)[0] == 3


def test_a_pytest_that_a_test_starts_may_stop_early(project):
    project.write("inner.py", "import pytest\ndef test_a(): pytest.exit('bye', returncode=0)")
    project.write(
        "test_a.py",
        """
        import subprocess, sys, pytest
        def test_child(): subprocess.run([sys.executable, "-m", "pytest", "inner.py"], check=True)
        def test_here(): assert pytest.main(["inner.py"]) == 0
        """,
    )
    assert run(project, JUNIT) == (0, "2 tests")


FLAKY = """
    import pytest
    class TestCart:
        @pytest.mark.parametrize("n", ["a/b.py::c"])
        def test_flaky(self, n): assert False
    def test_later(): assert {}
"""
FLAKY_ID = QUARANTINE.format("test_a.TestCart::test_flaky")


@pytest.mark.parametrize(
    ("layer", "options", "later", "code"),
    [
        (JUNIT, "", True, 0),
        (JUNIT, "-n 2", True, 0),
        (JUNIT, "-x", True, 0),
        (JUNIT, "-x", False, 1),
        (JUNIT.replace("}'", "} && false'"), "", True, 1),
        (JUNIT.replace("}'", "} && true'"), "", True, 0),
        (NO_PROBE, "", True, 0),
        (NO_PROBE, "-x", False, 3),
    ],
)
def test_a_test_in_quarantine_hides_nothing_of_pytest(project, layer, options, later, code):
    project.write("test_a.py", FLAKY.format(later))
    assert run(project, layer + FLAKY_ID, options=options)[0] == code


def test_quarantine_does_not_excuse_a_plugin_that_fails_the_run(project):
    project.write("test_a.py", FLAKY.format(True))
    project.write("conftest.py", "def pytest_sessionfinish(session): session.exitstatus = 1")
    assert run(project, JUNIT + FLAKY_ID) == (1, "exit 1, and the tests in quarantine do not explain that")


@pytest.mark.parametrize("layer", [JUNIT, PLUGIN])
def test_quarantine_does_not_excuse_a_file_that_never_loaded(project, layer):
    project.write("test_a.py", "import missing")
    project.write("test_b.py", "def test_b(): pass")
    entries = QUARANTINE.format("test_a") + QUARANTINE.format("test_a.py")
    assert run(project, layer + entries, options="--continue-on-collection-errors")[0] == 3


SHAKY = "<testcase name='shaky'><failure message='no'/></testcase>"
SOUND = "<testcase name='sound'/>"


@pytest.mark.parametrize(
    ("cases", "then", "code", "said"),
    [
        (SHAKY + SOUND, "exit 1", 0, "1 advisory failed"),
        (SOUND + SHAKY, "exit 1", 3, "no test ran after that one"),
        (SHAKY + SOUND, "exit 139", 1, "do not explain"),
        (SHAKY + SOUND, "echo 'Fatal: the teardown broke'; exit 1", 3, "the teardown broke"),
    ],
)
def test_quarantine_with_an_unknown_runner(project, cases, then, code, said):
    project.write("suite", f'echo "<testsuite>{cases}</testsuite>" > "$1"; {then}')
    got, reason = run(project, "run = 'sh suite {results}'\nresults = 'junit'" + QUARANTINE.format("shaky"))
    assert (got, said in reason) == (code, True), reason


@pytest.mark.parametrize(("layer", "test"), [(PLUGIN, "test_a.py::test_b"), (JUNIT, "test_a::test_b")])
def test_failures_in_quarantine_alone_prove_nothing(project, layer, test):
    layer += QUARANTINE.format(test)
    project.write("test_a.py", "def test_b(): assert False")
    assert run(project, layer) == (3, "every test that ran failed in quarantine")
    project.write("test_a.py", "def test_b(): pass")
    assert run(project, layer)[0] == 0


@pytest.mark.parametrize(
    "layer", [PLUGIN, JUNIT, "run = '{python} -c \"import test_a; test_a.test_a()\" 2>../errors'"]
)
def test_an_inherited_pythonoptimize_earns_no_pass(project, layer):
    project.write("helper.py", "def check(value): assert value")
    project.write("test_a.py", "from helper import check\ndef test_a(): check(False)")
    assert run(project, layer, env={"PYTHONOPTIMIZE": "1"}) == (
        3,
        "PYTHONOPTIMIZE turned off assert statements",
    )
    assert run(project, layer, env={"PYTHONOPTIMIZE": "0"})[0] == 1
    assert run(project, layer + "\nenv = {PYTHONOPTIMIZE = '1'}")[0] == 0


@pytest.mark.parametrize(
    ("line", "name", "value", "code"),
    [
        *(("make test", "MAKEFLAGS", flags, 3) for flags in ("-i", "kn", "w -j2 -t", "--dry-run")),
        *(
            ("make test", "MAKEFLAGS", flags, 0)
            for flags in ("ks", "-I include -Otarget --no-print-directory", " -- X=int")
        ),
        (f"{setting('MAKEFLAGS', '')} make test", "MAKEFLAGS", "-i", 0),
        ("npm test", "npm_config_ignore_scripts", "true", 3),
        ("npm test", "NPM_CONFIG_IGNORE_SCRIPTS", "false", 0),
        ("npm run lint", "npm_config_ignore_scripts", "true", 0),
        ("npm run absent", "npm_config_if_present", "true", 3),
        ("npm run lint", "npm_config_if_present", "true", 0),
        ("npm test", "PYTHONOPTIMIZE", "1", 0),
    ],
)
def test_an_inherited_variable_that_skips_steps_earns_no_pass(project, line, name, value, code):
    for tool in ("make", "npm"):
        program(project.root / "bin" / tool)
    project.write("package.json", '{"scripts": {"pretest": "tsc", "test": "check", "lint": "eslint"}}')
    env = {name: value, "PATH": f"{project.root / 'bin'}{os.pathsep}{project.env['PATH']}"}
    got, reason = run(project, f"run = '{line}'", env=env)
    assert (got, reason.upper().startswith(name.upper())) == (code, code == 3), reason


def test_a_focus_counts_if_its_file_ran(project):
    cases = "<testcase name='works' file='/checkout/test/a.js'/>"
    project.write("suite", f'echo "<testsuite>{cases}</testsuite>" > "$1"')
    layer = "run = 'sh suite {results}'\nresults = 'junit'"
    project.write("test/a.js", "it('works', f); query.only('name', 'age')")
    project.write("test/other.js", "it.only('works', f); it.only(name, f)")
    assert run(project, layer)[0] == 0
    for text, place in (
        ("it.only(one.name, f)", "a.js"),
        ("it.only.each([[1, 2]])('adds %i', f)", "a.js"),
        ("require('./other')", "other.js"),
    ):
        project.write("test/a.js", text)
        assert run(project, layer) == (3, f"it.only in test/{place}:1 kept other tests from running")


def test_without_results_a_focus_in_a_file_of_the_layers_runner_counts(project):
    project.run("chmod", "+x", project.write("bin/playwright", "#!/bin/sh"))
    project.write("Makefile", "test: e2e\ne2e:\n\t@bin/playwright test\n")
    project.write("tests/fixtures/a.spec.js", "test.only('a', f)")
    project.write("tests/a.test.js", "import { test } from 'vitest'; test.only('a', f)")
    assert run(project, "run = 'make test'")[0] == 0
    project.write("tests/example.spec.js", "test.only('a', f)")
    assert run(project, "run = 'make test'") == (
        3,
        "test.only in tests/example.spec.js:1 kept other tests from running",
    )


def test_a_focus_counts_against_the_layer_that_ran_it(project):
    layer = "run = 'echo 1..2; echo ok 1 - adds up; echo ok 2 - c.test.js::signs in'\nresults = 'tap'"
    project.write(".gitignore", "dist")
    project.write("dist/a.test.js", "it.only('adds up', () => {})")
    project.write("e2e/b.spec.js", "test.only('signs in', () => {})")
    project.write(
        "test/a.test.js",
        """
        // it.only("adds up", () => {})
        /* describe.only("adds up", () => {}) */
        const quote = /['"`]/, sample = `it.only("adds up", () => {})`;
        it("adds up", () => { model.fit(data); fit(data); IDBKeyRange.only("adds up") });
        """,
    )
    assert run(project, layer)[0] == 0
    for focus, word in (
        ("it.only('adds up', f)", "it.only"),
        ("fdescribe(`adds ${what}`, f)", "fdescribe"),
        ("test\n  .concurrent.only.each([1])('adds up', f); test('adds up', f)", "test.only"),
        ("test('adds up', { only: true }, f)", "only: true"),
        ("signedIn.only('adds up', f)", "signedIn.only"),
    ):
        project.write("test/a.test.js", f"\ufeff\r\n{focus}")
        assert run(project, layer) == (3, f"{word} in test/a.test.js:2 kept other tests from running")
